// What the connections to the local worker and to remote workers have in common.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cmd/api/wire/codec.hpp"
#include "core/control/context/input.hpp"
#include "core/control/nodes/validation.hpp"
#include "core/messages/packed_launch.hpp"

namespace rmgr {

// One of these lasts as long as one connection.
class WorkerLink {
public:
    // Gives the report in the frame to the control plane. Throws a protocol error.
    void receive(NodeId node, const Frame& frame, const control::Inbox& inbox) {
        constexpr std::size_t max_report_size = 4 * mib;
        if (frame.size() > max_report_size && !frame.is<ResultReport>() &&
            !frame.is<ReturnReport>() && !frame.is<StreamData>())
            throw Error{ErrorKind::protocol, "its message is too large"};
        auto report = decode_report(frame);
        if (!report) return;  // A newer worker may send reports that this broker does not know.
        control::validate_report(node, *report);
        if (frame.is<WorkerHello>() && std::exchange(has_said_hello_, true))
            throw Error{ErrorKind::protocol, "it has said hello twice"};
        inbox(control::FromWorker{node, std::move(*report)});
    }

    // A launch is sent without the variables that it shares with the one before.
    void send(Link& link, WorkerOrder& order) {
        if (auto* launch = std::get_if<LaunchOrder>(&order)) inherit_from(environment_, *launch);
        send_order(link, order);
    }

    [[nodiscard]] bool has_said_hello() const { return has_said_hello_; }

private:
    std::vector<std::string> environment_;
    bool has_said_hello_ = false;
};

}  // namespace rmgr
