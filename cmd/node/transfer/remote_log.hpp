// Reads a log that is on the machine that its job was submitted from.
#pragma once

#include "cmd/client/routed_connection.hpp"

namespace rmgr {

// The payload of this message is the bytes that were read.
struct LogPiece {
    static constexpr std::string_view type = "log_piece";
    std::int64_t size = 0;  // of the whole file; 0 if there is none

    static void fields(auto& self, auto& visit) { visit("size", self.size); }
};

struct LogRead {
    static constexpr std::string_view type = "log_read";
    std::int64_t from = 0;
    std::int64_t count = 0;

    static void fields(auto& self, auto& visit) {
        visit("from", self.from);
        visit("count", self.count);
    }
};

class RemoteLog {
public:
    RemoteLog(Instance instance, JobId job, std::string path)
        : instance_(std::move(instance)),
          request_{
              .purpose = message::RoutePurpose::read_log, .key = {job}, .topic = std::move(path)} {}

    std::int64_t size() { return ask({}).as<LogPiece>().size; }
    std::string read(std::int64_t from, std::int64_t count) { return ask({from, count}).payload(); }

private:
    // If the connection has broken since the last request, it is opened again.
    Frame ask(const LogRead& request) {
        for (bool is_new = !connection_;; is_new = true) {
            if (is_new) connection_ = RoutedConnection::open(instance_, request_);
            try {
                connection_.value().send(request);
                return connection_.value().receive();
            } catch (const Error& error) {
                if (is_new || error.kind() != ErrorKind::unreachable) throw;
            }
        }
    }

    Instance instance_;
    message::OpenRoute request_;
    std::optional<RoutedConnection> connection_;
};

}  // namespace rmgr
