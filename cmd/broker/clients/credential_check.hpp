// A personal instance runs every job with the broker's groups and the broker's view of the files.
// This refuses a job whose submitter has other groups or another view, if the job would notice.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "core/job/job.hpp"
#include "exec/process/credentials.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class CredentialCheck {
public:
    // Returns null in the usual case, in which the client has the same credentials as the broker.
    static std::shared_ptr<const CredentialCheck> if_different(int socket);

    CredentialCheck(Credentials credentials, pid_t pid);

    // Throws if the job would not run as it does in the submitter's shell.
    void check(const JobSpec& job) const;

private:
    void check_groups() const;
    void check_mounts() const;
    void check_path(std::string path) const;

    Credentials credentials_;
    std::string process_;  // This is the client's folder in /proc.
    UniqueFd root_;  // This is open only if the client's view of the files is not the broker's.
    mutable bool mounts_agree_ = false;
};

}  // namespace rmgr
