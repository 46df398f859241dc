#pragma once

#include <string>
#include <string_view>

#include "cmd/compat/text.hpp"
#include "core/base/error.hpp"

namespace rmgr::compat {

// An empty list selects everything, so a script with an unset variable could change all jobs.
inline void refuse_empty_choice(std::string_view list, const std::string& what) {
    if (list_items(list).empty())
        throw Error{ErrorKind::usage, what + " is empty", "give it a value, or leave it out"};
}

}  // namespace rmgr::compat
