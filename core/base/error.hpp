// The exception that reports every failure to users.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/base/names.hpp"

namespace rmgr {

enum class ErrorKind : std::uint8_t {
    refused,      // The request is valid, but cannot be carried out.
    usage,        // The command line, a directive or a value is malformed.
    not_found,    // The job, task or node does not exist.
    unreachable,  // No broker answers.
    timeout,      // The caller's own deadline has passed.
    storage,      // The database cannot be written at the moment.
    damaged,      // The database cannot be read.
    protocol,     // A message is malformed, too large or from another version.
    system,       // A system call has failed.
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
