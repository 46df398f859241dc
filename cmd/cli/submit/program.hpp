// The file that a job's command names, found as the job's own shell would find it.
#pragma once

#include <string>
#include <vector>

#include "core/units.hpp"

namespace rmgr::cli {

// How much of a script is searched for directives.
constexpr std::size_t most_script_bytes = mib;

struct Program {
    std::string word;    // how the command should name it
    std::string path;    // absolute
    std::string script;  // its first whole lines; empty for a binary
};

// Both throw an error that says why it would not start, and how to mend that.
Program find_program(const std::string& word, const std::string& cwd,
                     const std::vector<std::string>& environment);
void check_interpreter(const Program& program, const std::string& cwd,
                       const std::vector<std::string>& environment);

}  // namespace rmgr::cli
