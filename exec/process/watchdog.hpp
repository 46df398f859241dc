// A watchdog is a child process that cleans up after its parent if the parent is killed.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "exec/system/system.hpp"

namespace rmgr {

class Watchdog {
public:
    // The child calls `clean_up` if this object or its process goes away before `disarm` is called.
    // The argument is all that was passed to `tell`. The child blocks `signals`.
    Watchdog(std::initializer_list<int> signals,
             const std::function<void(std::string_view notes)>& clean_up);

    // `notes` must not contain a NUL.
    void tell(std::string_view notes) const;
    void disarm() const;

private:
    UniqueFd socket_;
};

}  // namespace rmgr
