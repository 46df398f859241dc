#include "cmd/node/worker/joined/membership.hpp"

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

constexpr Duration joining_patience = 10s;

// So that the workers of a broker that comes back do not all dial at once.
Duration jittered(Duration delay) {
    return delay / 2 + delay * std::stoi(random_hex(1), nullptr, 16) / 512;
}

}  // namespace

Membership::Membership(Loop& loop, Options options, Handlers handlers)
    : loop_(&loop),
      options_(std::move(options)),
      handlers_(std::move(handlers)),
      redial_(loop, [this] { dial_broker(); }),
      beat_(loop, [this] { on_beat(); }) {
    redial_.start({});
}

// That of the latest try.
const Address& Membership::address() const {
    return options_.brokers.at((turn_ - 1) % options_.brokers.size());
}

void Membership::dial_broker() {
    const std::size_t lap = turn_++ / options_.brokers.size();
    try {
        connecting_ = dial(address(), lap);
    } catch (const Error& error) {
        fail(error);
        return;
    }
    connect_watcher_.emplace(*loop_, connecting_.get(), [this] { on_connected(); })
        .watch(false, true);
    beat_.start(joining_patience);
}

void Membership::on_connected() {
    int code = 0;
    socklen_t size = sizeof code;
    ::getsockopt(connecting_.get(), SOL_SOCKET, SO_ERROR, &code, &size);
    if (code != 0) {
        fail(system_failure(
            "cannot connect", code,
            code == ECONNREFUSED ? "see that the broker runs, and listens there" : ""));
        return;
    }
    connect_watcher_.reset();
    const auto closed = [this](const std::optional<Error>& nonsense) {
        if (refusal_) {
            const bool is_removed = refusal_->kind() == ErrorKind::not_found;
            // Or whatever restarts us would undo that.
            if (is_removed) handlers_.removed();
            fail(*refusal_, is_removed || refusal_->kind() == ErrorKind::refused);
        } else {
            // Before the first join, the likely cause is a wrong address or token.
            fail(nonsense.value_or(Error{ErrorKind::unreachable, "the connection was closed"}),
                 nonsense && options_.brokers.size() == 1 &&
                     read_file(options_.joined_mark) != options_.token.public_key);
        }
    };
    Peer& peer =
        peer_.emplace(*loop_, std::move(connecting_),
                      Peer::Handlers{std::bind_front(&Membership::on_frame, this), closed});
    peer.link().secure(Tls{options_.token.public_key});
    options_.join.introduction.age = std::chrono::ceil<Duration>(Clock::now() - options_.began);
    peer.send(options_.join);
}

void Membership::on_frame(const Frame& frame) {
    heard_ = boot_time();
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
        trouble_.clear();
        ping();  // first, so that there is a lease before there is a launch
        handlers_.joined(peer_.value());
    } else if (frame.is<Pong>()) {
        const Duration sent = frame.as<Pong>().sent;
        extend_lease(options_.spool, sent + welcome_->lease);
        const Duration took = std::max(heard_ - sent, Duration{1});
        const bool is_first = round_trip_ == Duration{};
        round_trip_ = is_first ? took : std::min(round_trip_, took);
        if (is_first) ping();
    } else {
        handlers_.frame(frame);
    }
}

void Membership::ping() {
    Ping ping{boot_time(), wall_time(), round_trip_, load_average()};
    if (Disks now = discover_disks(); now != disks_) ping.disks = disks_ = std::move(now);
    peer_.value().send(ping);
    beat_.start(welcome_.value().beat());
}

void Membership::on_beat() {
    if (welcome_ && boot_time() - heard_ <= welcome_->patience()) {
        ping();
    } else {
        fail({ErrorKind::unreachable, "there is no answer"});
    }
}

void Membership::fail(const Error& error, bool is_final) {
    const Error problem{
        ErrorKind::refused,
        fmt::format("{} {}: {}", welcome_ ? "lost" : "cannot join", address().text(), error.what()),
        error.hint()};
    // The next try starts with the address that has worked.
    if (std::exchange(welcome_, std::nullopt)) {
        --turn_;
        handlers_.lost();
    }
    connect_watcher_.reset();
    connecting_.reset();
    peer_.reset();
    refusal_.reset();
    beat_.stop();
    if (is_final) {
        handlers_.refused(problem);
        return;
    }
    if (std::exchange(trouble_, problem.line()) != problem.line())
        log_line(trouble_ + "; trying again", "worker");
    redial_.start(jittered(backoff_.next()));
}

}  // namespace rmgr
