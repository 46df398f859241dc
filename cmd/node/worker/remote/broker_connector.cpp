#include "cmd/node/worker/remote/broker_connector.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include "cmd/io/log.hpp"
#include "cmd/node/executor/lease.hpp"
#include "core/base/text.hpp"
#include "core/messages/instance.hpp"
#include "exec/machine/traits.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration join_timeout = 10s;

// Random delays keep the workers of a restarted broker from all connecting at once.
Duration jittered(Duration delay) {
    return delay / 2 + delay * std::stoi(random_hex(1), nullptr, 16) / 512;
}

}  // namespace

BrokerConnector::BrokerConnector(Loop& loop, Options options, Handlers handlers)
    : loop_(&loop),
      options_(std::move(options)),
      handlers_(std::move(handlers)),
      reconnect_(loop, [this] { connect_to_broker(); }),
      heartbeat_(loop, [this] { on_heartbeat(); }) {
    reconnect_.start({});
}

// Returns the address of the latest try.
const Address& BrokerConnector::address() const {
    return options_.brokers.at((tries_ - 1) % options_.brokers.size());
}

void BrokerConnector::connect_to_broker() {
    const std::size_t round = tries_++ / options_.brokers.size();
    try {
        connecting_ = dial(address(), round);
    } catch (const Error& error) {
        fail(error);
        return;
    }
    connect_watcher_.emplace(*loop_, connecting_.get(), [this] { on_connected(); })
        .watch(false, true);
    heartbeat_.start(join_timeout);
}

void BrokerConnector::on_connected() {
    int code = 0;
    socklen_t size = sizeof code;
    ::getsockopt(connecting_.get(), SOL_SOCKET, SO_ERROR, &code, &size);
    if (code != 0) {
        fail(system_failure("cannot connect", code,
                            code == ECONNREFUSED
                                ? "check that the broker is running and listens on that address"
                                : ""));
        return;
    }
    connect_watcher_.reset();
    const auto closed = [this](const std::optional<Error>& protocol_error) {
        if (refusal_) {
            const bool is_removed = refusal_->kind() == ErrorKind::not_found;
            // The token is dropped, because a restart of this worker would otherwise undo the
            // removal.
            if (is_removed) handlers_.removed();
            fail(*refusal_, is_removed || refusal_->kind() == ErrorKind::refused);
        } else {
            // Before the first join, a protocol error is final: the likely cause is a wrong address
            // or token.
            fail(
                protocol_error.value_or(Error{ErrorKind::unreachable, "the connection was closed"}),
                protocol_error && options_.brokers.size() == 1 &&
                    read_file(options_.joined_mark) != options_.token.public_key);
        }
    };
    Peer& peer =
        peer_.emplace(*loop_, std::move(connecting_),
                      Peer::Handlers{std::bind_front(&BrokerConnector::on_frame, this), closed});
    peer.link().secure(Tls{options_.token.public_key});
    options_.join.introduction.age = std::chrono::ceil<Duration>(Clock::now() - options_.began);
    peer.send(options_.join);
}

void BrokerConnector::on_frame(const Frame& frame) {
    last_heard_ = boot_time();
    if (frame.is<message::Failure>()) {
        refusal_ = frame.as<message::Failure>().error();
        throw Error{ErrorKind::protocol, "refused"};
    }
    if (!welcome_) {
        welcome_ = frame.as<Welcome>();
        backoff_.reset();
        round_trip_ = {};
        disks_ = discover_disks();
        provide_file(options_.joined_mark, options_.token.public_key, 0600);
        log_line(fmt::format("joined {} as {}{}", address().text(), options_.join.name,
                             welcome_->only_user ? fmt::format(", for {}'s jobs only",
                                                               printable(*welcome_->only_user))
                                                 : ""),
                 "worker");
        last_error_.clear();
        // The ping comes first, so that there is a lease before there is a launch.
        ping();
        handlers_.joined(peer_.value());
    } else if (frame.is<Pong>()) {
        const Duration sent = frame.as<Pong>().sent;
        extend_lease(options_.spool, sent + welcome_->lease);
        const Duration took = std::max(last_heard_ - sent, Duration{1});
        const bool is_first = round_trip_ == Duration{};
        round_trip_ = is_first ? took : std::min(round_trip_, took);
        if (is_first) ping();
    } else {
        handlers_.frame(frame);
    }
}

void BrokerConnector::ping() {
    Ping ping{boot_time(), wall_time(), round_trip_, load_average()};
    if (Disks now = discover_disks(); now != disks_) ping.disks = disks_ = std::move(now);
    peer_.value().send(ping);
    heartbeat_.start(welcome_.value().beat());
}

void BrokerConnector::on_heartbeat() {
    if (welcome_ && boot_time() - last_heard_ <= welcome_->patience()) {
        ping();
    } else {
        fail({ErrorKind::unreachable, "there is no answer"});
    }
}

void BrokerConnector::fail(const Error& error, bool is_final) {
    const Error problem{
        ErrorKind::refused,
        fmt::format("{} {}: {}", welcome_ ? "lost" : "cannot join", address().text(), error.what()),
        error.hint()};
    // The next try starts with the address that has worked.
    if (std::exchange(welcome_, std::nullopt)) {
        --tries_;
        handlers_.lost();
    }
    connect_watcher_.reset();
    connecting_.reset();
    peer_.reset();
    refusal_.reset();
    heartbeat_.stop();
    if (is_final) {
        handlers_.refused(problem);
        return;
    }
    if (std::exchange(last_error_, problem.line()) != problem.line())
        log_line(last_error_ + "; trying again", "worker");
    reconnect_.start(jittered(backoff_.next()));
}

}  // namespace rmgr
