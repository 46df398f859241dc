// Records why a job's first process could not execute its program, and explains that to the user.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/launch/launch.hpp"

namespace rmgr {

struct LaunchFailure {
    enum class Step : std::uint8_t {
        cgroup,
        cpus,
        session,
        cwd,
        input,
        output,
        error,
        limits,
        search,
        program
    };

    Step step = Step::program;
    int code = 0;               // errno
    std::size_t candidate = 0;  // which of `program_candidates` could not be run
};

constexpr auto names(LaunchFailure::Step /*tag*/) {
    return name_list("cgroup", "cpus", "session", "cwd", "input", "output", "error", "limits",
                     "search", "program");
}

// Returns the files that a shell would try, in order, with the job's own PATH.
std::vector<std::string> program_candidates(const Launch& launch);

Error explain(const LaunchFailure& failure, const Launch& launch);

}  // namespace rmgr
