// Reads the end of a job's log, as text that is safe to show.
#pragma once

#include <optional>
#include <string>

#include "cmd/cli/jobs/log_file.hpp"
#include "cmd/cli/top/scene.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

class LogTail {
public:
    // For an array, this picks one task and keeps it: a running one, else a failed one, else any
    // that has run.
    JobRecord choose(Client& client, const JobKey& subject);
    // Returns the latest attempt's log. If there is nothing to show, it throws an error that says
    // why.
    const std::string& read(const Client& client, const JobRecord& job, bool errors);

private:
    std::optional<JobKey> task_;
    std::optional<LogFile> remote_;  // It stays open, because opening it makes a connection.
    std::string bytes_;
    std::string text_;
};

}  // namespace rmgr::cli::top
