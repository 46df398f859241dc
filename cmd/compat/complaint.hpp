// A complaint is a failure of another system's command whose wording or exit code clients depend
// on.
#pragma once

#include <stdexcept>
#include <string>

namespace rmgr::compat {

struct Complaint : std::runtime_error {
    explicit Complaint(const std::string& text, int exit_code = 1)
        : std::runtime_error(text), code(exit_code) {}
    int code;
};

}  // namespace rmgr::compat
