// Our end of the socket to a keeper: the launcher's child that does, as root, what we may not.
#pragma once

#include <deque>
#include <span>
#include <string>

#include "core/launch/launch.hpp"
#include "exec/cgroup/layout.hpp"
#include "exec/launcher/protocol.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// Has the launcher start a keeper, and returns the socket to it. Throws.
UniqueFd request_helper(int launcher);

// Each call throws HelperGone if it is.
class HelperLink {
public:
    struct HelperGone : std::runtime_error {
        HelperGone() : std::runtime_error("the keeper of this executor is gone") {}
    };

    HelperLink(UniqueFd socket, const CgroupLayout& cgroup);

    [[nodiscard]] int fd() const { return socket_.get(); }
    // Throws an Error for a request that the format cannot hold.
    void start_agent(const RunAs& run_as, std::span<const int> descriptors);
    // Returns how many of them it reached.
    int signal(std::span<const pid_t> pids, int signal);
    // Waits no longer than `timeout` for one.
    std::optional<launcher::Report> next_report(Duration timeout = {});
    [[nodiscard]] bool has_report() const { return !reports_.empty(); }

private:
    void send(const launcher::Request& request, std::span<const int> descriptors = {}) const;
    [[nodiscard]] std::optional<launcher::Report> receive(int flags) const;

    UniqueFd socket_;
    launcher::Request blank_;               // with the cgroup filled in
    std::deque<launcher::Report> reports_;  // that came while we waited for another
};

}  // namespace rmgr
