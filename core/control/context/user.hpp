// A Unix user: the one at the other end of a connection, or the owner of a job.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/control/context/ports.hpp"

namespace rmgr::control {

class User {
public:
    // This is the machine of a connection that a remote worker has passed on.
    struct Remote {
        NodeId node = 0;
        std::string node_name;
        // This is set if the worker is not trusted to say who the user is. The connection can then
        // only serve the attempts on that node.
        std::optional<Error> distrust;
    };
    // Throws if the job would not run as it does in the user's shell.
    using JobCheck = std::function<void(const JobSpec&)>;

    User(Host& host, UserId id, std::string name, std::optional<Remote> remote = {},
         JobCheck job_check = {})
        : host_(&host),
          id_(id),
          name_(std::move(name)),
          remote_(std::move(remote)),
          job_check_(std::move(job_check)) {}

    [[nodiscard]] UserId id() const { return id_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const std::optional<Remote>& remote() const { return remote_; }
    [[nodiscard]] NodeId node() const { return remote_ ? remote_->node : local_node; }
    // The account is looked up once, when it is first needed.
    [[nodiscard]] const std::optional<Account>& account() const;
    // An entry of `users` is a user's name, or `@` and a group's name.
    [[nodiscard]] bool is_among(const std::vector<std::string>& users) const;
    void check_job(const JobSpec& job) const {
        if (job_check_) job_check_(job);
    }

private:
    Host* host_;
    UserId id_;
    std::string name_;
    std::optional<Remote> remote_;
    JobCheck job_check_;
    mutable std::optional<std::optional<Account>> account_;
    mutable std::map<std::string, bool> memberships_;
};

}  // namespace rmgr::control
