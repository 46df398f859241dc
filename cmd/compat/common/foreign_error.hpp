// An error of another system's command, whose wording or exit code that system's clients rely on.
#pragma once

#include <stdexcept>
#include <string>

namespace rmgr::compat {

struct ForeignError : std::runtime_error {
    explicit ForeignError(const std::string& text, int exit_code = 1)
        : std::runtime_error(text), code(exit_code) {}
    int code;
};

}  // namespace rmgr::compat
