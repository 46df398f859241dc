// The end of a job's log, as text that is safe to show.
#pragma once

#include <optional>
#include <string>

#include "cmd/cli/jobs/log_file.hpp"
#include "cmd/cli/top/scene.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

class LogTail {
public:
    // For an array it settles on one task: a running one, or else a failed one, or any that ran.
    JobRecord choose(Client& client, const JobKey& subject);
    // That of the latest attempt. Throws if there is none to show, saying why.
    const std::string& read(const Client& client, const JobRecord& job, bool errors);

private:
    std::optional<JobKey> task_;
    std::optional<LogFile> remote_;  // kept, because each is a connection to its machine
    std::string bytes_;
    std::string text_;
};

}  // namespace rmgr::cli::top
