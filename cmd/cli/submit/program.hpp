// Finds the file that a job's command names, as a shell would.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/launch/script.hpp"

namespace rmgr::cli {

struct Program {
    std::string word;    // how the command should name it
    std::string path;    // absolute
    std::string script;  // its first whole lines; empty for a binary
};

// The result is not set if the word names no file that may be run.
std::optional<std::string> find_executable(const std::string& word, const std::string& cwd,
                                           const std::vector<std::string>& environment);
// Both throw an error that says why the program would not start, and how to fix that.
Program find_program(const std::string& word, const std::string& cwd,
                     const std::vector<std::string>& environment);
void check_interpreter(const Program& program, const std::string& cwd,
                       const std::vector<std::string>& environment);

}  // namespace rmgr::cli
