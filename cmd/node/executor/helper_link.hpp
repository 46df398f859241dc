// The executor's end of the socket to its privileged helper, the launcher's child that runs as
// root.
#pragma once

#include <deque>
#include <span>
#include <string>

#include "core/launch/launch.hpp"
#include "exec/cgroup/layout.hpp"
#include "exec/launcher/protocol.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// Asks the launcher to start a privileged helper, and returns the socket to it. Throws.
UniqueFd request_helper(int launcher);

// Every call throws HelperGone if the helper has exited.
class HelperLink {
public:
    struct HelperGone : std::runtime_error {
        HelperGone() : std::runtime_error("this executor's privileged helper has exited") {}
    };

    HelperLink(UniqueFd socket, const CgroupLayout& cgroup);

    [[nodiscard]] int fd() const { return socket_.get(); }
    // Throws an Error if the request does not fit the packet format.
    void start_agent(const RunAs& run_as, std::span<const int> descriptors);
    // Returns how many of the processes were signalled.
    int signal(std::span<const pid_t> pids, int signal);
    // Waits at most `timeout` for a report.
    std::optional<launcher::Report> next_report(Duration timeout = {});
    [[nodiscard]] bool has_report() const { return !reports_.empty(); }

private:
    void send(const launcher::Request& request, std::span<const int> descriptors = {}) const;
    [[nodiscard]] std::optional<launcher::Report> receive(int flags) const;

    UniqueFd socket_;
    launcher::Request blank_;               // a request with only the cgroup filled in
    std::deque<launcher::Report> reports_;  // received while we waited for another report
};

}  // namespace rmgr
