// Messages that connect two processes of one user on any machines of a pool. Both are clients of
// the broker, which joins their connections and then only copies bytes between them.
#pragma once

#include "core/launch/transfer_list.hpp"
#include "core/messages/jobs.hpp"
#include "core/messages/stream.hpp"

namespace rmgr::message {

// The first three go to the owner's transfer agent, on the machine that submitted the job.
enum class RoutePurpose : std::uint8_t { send, fetch, read_log, ranks, instance };
constexpr auto names(RoutePurpose /*tag*/) {
    return name_list("send", "fetch", "read_log", "ranks", "instance");
}

// After this reply, the connection leads to the other process. The client must send nothing between
// its request and this reply.
struct Connected {
    static constexpr std::string_view type = "connected";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct OpenRoute {
    static constexpr std::string_view type = "dial";
    using Reply = Connected;
    static constexpr bool changes_state = false;
    RoutePurpose purpose = RoutePurpose::send;
    AttemptKey key;
    std::string node;   // This is used only for `ranks`.
    std::string topic;  // This is the log's path, or the step's token.

    static void fields(auto& self, auto& visit) {
        visit("errand", self.purpose);
        visit("key", self.key);
        visit("node", self.node);
        visit("topic", self.topic);
    }
};

// With a key, the caller serves that attempt's ranks on its node. Without one, it is its user's
// transfer agent. After Done it gets an IncomingRoute for each connection, and a transfer agent
// also gets LogData.
struct RegisterEndpoint {
    static constexpr std::string_view type = "serve";
    using Reply = Done;
    static constexpr bool changes_state = false;
    std::optional<AttemptKey> key;
    // If this is set, the caller serves the instance in this folder instead of the ranks.
    std::string instance;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("instance", self.instance);
    }
};

struct IncomingRoute {
    static constexpr std::string_view type = "ring";
    std::string route;
    OpenRoute request;
    // This comes from the broker's own record, because the caller is not trusted.
    TransferList transfer_list;

    static void fields(auto& self, auto& visit) {
        visit("line", self.route);
        visit("call", self.request);
        visit("shipment", self.transfer_list);
    }
};

// The endpoint sends this on a new connection.
struct AcceptRoute {
    static constexpr std::string_view type = "answer";
    using Reply = Connected;
    static constexpr bool changes_state = false;
    std::string route;

    static void fields(auto& self, auto& visit) { visit("line", self.route); }
};

// A log's stream starts with one extra byte that is not part of the log, so that even the creation
// of an empty file is acknowledged.
struct LogData {
    static constexpr std::string_view type = "log_data";
    StreamData data;
    std::string path;
    bool continues = false;  // If true, the file is not emptied first.
    std::int64_t umask = 0;
    bool is_fresh = false;  // If true, no transfer agent has received any of these bytes before.
    bool is_default = false;
    Bytes limit = 0;                     // This limits the size of a default log, and of `earlier`.
    std::optional<std::string> earlier;  // The file's current text is moved to this path first.
    std::string payload;

    static void fields(auto& self, auto& visit) {
        visit("data", self.data);
        visit("fresh", self.is_fresh);
        visit("path", self.path);
        visit("continues", self.continues);
        visit("umask", self.umask);
        visit("default", self.is_default);
        visit("limit_bytes", self.limit);
        visit("earlier", self.earlier);
    }
};

// The broker does not answer this.
struct LogWritten {
    static constexpr std::string_view type = "log_written";
    static constexpr bool changes_state = false;
    StreamAck ack;
    // If this is set, the log can never be written, for this reason.
    std::optional<std::string> problem;

    static void fields(auto& self, auto& visit) {
        visit("ack", self.ack);
        visit("problem", self.problem);
    }
};

}  // namespace rmgr::message
