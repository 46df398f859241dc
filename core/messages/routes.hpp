// How two processes of one user, on any machines of a pool, find each other. Both are clients of
// the broker, which joins their connections and from then on only copies bytes.
#pragma once

#include "core/launch/transfer_list.hpp"
#include "core/messages/jobs.hpp"
#include "core/messages/stream.hpp"

namespace rmgr::message {

// The first three go to the owner's courier, on the machine that the job was submitted from.
enum class RoutePurpose : std::uint8_t { send, fetch, read_log, ranks, instance };
constexpr auto names(RoutePurpose /*tag*/) {
    return name_list("send", "fetch", "read_log", "ranks", "instance");
}

// From here on the connection is a line. Nothing may be sent between the request and this.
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
    std::string node;   // for `ranks`
    std::string topic;  // the log's path, or the step's token

    static void fields(auto& self, auto& visit) {
        visit("errand", self.purpose);
        visit("key", self.key);
        visit("node", self.node);
        visit("topic", self.topic);
    }
};

// The caller serves the ranks of an attempt on its node, or without a key is its user's courier.
// Done is followed by an IncomingRoute for each call, and for a courier by LogData.
struct RegisterEndpoint {
    static constexpr std::string_view type = "serve";
    using Reply = Done;
    static constexpr bool changes_state = false;
    std::optional<AttemptKey> key;
    std::string instance;  // set: the one in this folder, and not the attempt's ranks

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("instance", self.instance);
    }
};

struct IncomingRoute {
    static constexpr std::string_view type = "ring";
    std::string route;
    OpenRoute request;
    TransferList transfer_list;  // by the broker's record, whatever the caller may say

    static void fields(auto& self, auto& visit) {
        visit("line", self.route);
        visit("call", self.request);
        visit("shipment", self.transfer_list);
    }
};

// On a new connection.
struct AcceptRoute {
    static constexpr std::string_view type = "answer";
    using Reply = Connected;
    static constexpr bool changes_state = false;
    std::string route;

    static void fields(auto& self, auto& visit) { visit("line", self.route); }
};

// With the bytes as its payload. A log's stream starts with one byte that is no part of it, so that
// even the making of an empty file is acknowledged.
struct LogData {
    static constexpr std::string_view type = "log_data";
    StreamData data;
    std::string path;
    bool continues = false;  // the file is not emptied first
    std::int64_t umask = 0;
    bool is_fresh = false;  // no courier has had any of it
    bool is_default = false;
    Bytes limit = 0;                     // of a default log, and of `earlier`
    std::optional<std::string> earlier;  // where the text that the file holds now is kept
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

// Not answered.
struct LogWritten {
    static constexpr std::string_view type = "log_written";
    static constexpr bool changes_state = false;
    StreamAck ack;
    std::optional<std::string> problem;  // why it never will be

    static void fields(auto& self, auto& visit) {
        visit("ack", self.ack);
        visit("problem", self.problem);
    }
};

}  // namespace rmgr::message
