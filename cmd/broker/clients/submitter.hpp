// A personal instance runs every job with the broker's groups and the broker's view of the files.
// This refuses a job whose submitter has others, where the job would notice.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/job/job.hpp"
#include "exec/process/credentials.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class Submitter {
public:
    // Null in the usual case, where the process at the other end is like the broker.
    static std::shared_ptr<const Submitter> if_different(int socket);

    Submitter(Credentials credentials, pid_t pid);

    // Throws if the job would not run as it does in the submitter's shell.
    void check(const JobSpec& job) const;

private:
    void check_groups() const;
    void check_mounts() const;
    void check_path(std::string path) const;

    Credentials credentials_;
    std::string process_;  // its folder in /proc
    UniqueFd root_;        // open only if its view of the files is not the broker's
    mutable bool mounts_agree_ = false;
};

}  // namespace rmgr
