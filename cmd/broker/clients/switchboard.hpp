// Puts the processes that work for a job in touch, across machines: it joins lines, and takes logs
// to their owners' couriers. It keeps nothing on disk, and whoever is cut off calls again.
#pragma once

#include <map>
#include <set>

#include "cmd/broker/clients/clients.hpp"
#include "cmd/broker/jobs/launches.hpp"
#include "cmd/broker/nodes/workers.hpp"
#include "cmd/io/splice.hpp"
#include "core/messages/lines.hpp"

namespace rmgr {

// A user's courier on a node, or an attempt's rank server or nested instance there.
struct Desk {
    NodeId node = 0;
    std::string user;
    std::optional<AttemptKey> attempt;
    std::string instance;  // its folder

    auto operator<=>(const Desk&) const = default;
};

class Switchboard {
public:
    // `wake` is called when a courier is wanted.
    Switchboard(Loop& loop, Books& books, Clients& clients, Workers& workers, Launches& launches,
                Callback wake)
        : loop_(&loop),
          books_(&books),
          clients_(&clients),
          workers_(&workers),
          launches_(&launches),
          wake_(std::move(wake)) {}

    void serve(const Caller& caller, const message::Serve& request);
    // `nest` is the desk of the instance that is called, if one is.
    void dial(const Caller& caller, const message::OpenRoute& request,
              const std::optional<Desk>& nest);
    void answer(const Caller& caller, const message::AcceptRoute& request);
    void forget(ClientId client);

    void relay_log(NodeId node, const StreamData& data, std::string_view payload);
    // The attempt, if its log cannot be written.
    std::optional<AttemptKey> relay_ack(ClientId client, const message::LogWritten& written);
    [[nodiscard]] bool has_carried_log_of(const AttemptKey& key) const {
        return routes_.contains(key);
    }

    // After a batch: lets go of what was for attempts that have ended.
    void tidy();
    [[nodiscard]] std::set<Desk> wanted_couriers() const;

private:
    struct Call {
        Caller caller;
        Desk desk;
        message::IncomingRoute ring;
    };
    struct Route {
        Launches::LogTarget target;
        std::array<std::int64_t, 2> sent{};   // of each stream; 0 once all is acknowledged
        std::array<std::int64_t, 2> given{};  // the furthest that a courier was sent

        [[nodiscard]] Desk desk() const { return {target.origin, target.user}; }
    };
    struct Joined {
        std::string user;
        message::OpenRoute call;
        std::optional<Splice> splice;
    };

    Loop* loop_;
    Books* books_;
    Clients* clients_;
    Workers* workers_;
    Launches* launches_;
    Callback wake_;
    std::map<Desk, Caller> desks_;
    std::map<std::string, Call> calls_;  // by their lines' names, which cannot be guessed
    std::map<std::string, Joined> lines_;
    std::map<AttemptKey, Route> routes_;
};

}  // namespace rmgr
