// The options that describe a job, whether they come as flags or as directives.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/cli/command.hpp"
#include "core/job.hpp"

namespace rmgr::cli {

// What `submit`, `run` and directives all take.
std::vector<Option> job_options();
Option shell_option();
Option hold_option();

struct JobOptions {
    JobSpec spec;  // without its command and directory
    std::optional<std::string> directory;
    std::vector<std::string> variables;  // NAME=VALUE; the last of a name counts
    bool clean_environment = false;
    bool hold = false;

    // Takes the options that were given, over those taken before. Throws for a bad value.
    void apply(const Arguments& arguments);

    // This process's own, as the options change them.
    [[nodiscard]] std::vector<std::string> environment() const;
    [[nodiscard]] std::string working_directory() const;
};

}  // namespace rmgr::cli
