#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/base/names.hpp"

namespace rmgr {

enum class ErrorKind : std::uint8_t {
    refused,      // understood, but cannot be done
    usage,        // the command line, a directive or a value is malformed
    not_found,    // no such job
    unreachable,  // no broker
    timeout,      // the caller's own deadline passed
    storage,      // the state cannot be written just now
    damaged,      // the state cannot be read
    protocol,     // a malformed or oversized message, or another version
    system,       // a system call failed
};
constexpr auto names(ErrorKind /*tag*/) {
    return name_list("refused", "usage", "not_found", "unreachable", "timeout", "storage",
                     "damaged", "protocol", "system");
}

// The one exception that rmgr throws. `what()` names the object and the cause, `hint()` the remedy.
// Both start in lower case and end without a full stop, so that they can share a line.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message, std::string hint = {})
        : std::runtime_error(message), kind_(kind), hint_(std::move(hint)) {}

    [[nodiscard]] ErrorKind kind() const { return kind_; }
    [[nodiscard]] const std::string& hint() const { return hint_; }
    [[nodiscard]] std::string line() const {
        return hint_.empty() ? what() : what() + ("; " + hint_);
    }

private:
    ErrorKind kind_;
    std::string hint_;
};

inline void require_valid(bool condition, const char* problem, const char* remedy) {
    if (!condition) throw Error{ErrorKind::usage, problem, remedy};
}

}  // namespace rmgr
