#include "cmd/broker/clients/clients.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <variant>

#include "cmd/api/wire/codec.hpp"
#include "cmd/broker/clients/credential_check.hpp"
#include "cmd/broker/protocol/connection.hpp"
#include "cmd/io/framing.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/messages/submitting.hpp"
#include "exec/process/identity.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A client that has left this many bytes unread is disconnected.
constexpr std::size_t max_unsent = 2 * max_frame_size;
// On a shared instance, the requests of a client that has left this many bytes unread must wait.
constexpr std::size_t max_unread = mib;
constexpr int requests_per_user_per_turn = 8;
// A user may exceed the limit by this many connections, to be able to list and cancel jobs.
constexpr std::int64_t spare_connections = 4;
constexpr int connections_per_turn = 64;
constexpr Duration pause_without_descriptors = 100ms;
constexpr UserId without_account = -1U;

// Such a request uses up all of its user's share of a turn.
bool may_be_slow(const Frame& frame) {
    return frame.is<message::Change>() || frame.is<message::Prune>() ||
           frame.size() - frame.payload().size() > 64 * kib;
}

// A client of the oldest protocol would describe a job wrongly, but may do everything else.
void require_protocol(std::int64_t protocol, const Frame& frame) {
    if (protocol == protocol_version || frame.is<message::Stop>()) return;
    const auto edits = [](const message::Change& change) {
        return change.action == message::Action::edit || change.action == message::Action::retry;
    };
    const bool describes_job = frame.is<message::Submit>() || frame.is<message::SubmitMany>() ||
                               (frame.is<message::Change>() && edits(frame.as<message::Change>()));
    if (protocol == oldest_protocol_version && !describes_job) return;
    throw Error{ErrorKind::protocol,
                fmt::format("this client speaks protocol {}, and the broker (rmgr {}) speaks {}",
                            protocol, version(), protocol_version),
                protocol < protocol_version
                    ? "this rmgr command is older than the broker; upgrade it"
                    : "run 'rmgr restart' with the newer rmgr; running jobs are not affected"};
}

}  // namespace

Clients::Clients(Loop& loop, const control::ControlPlane& control, control::Host& host,
                 protocol::BrokerServices services)
    : loop_(&loop),
      control_(&control),
      host_(&host),
      services_(std::move(services)),
      limits_(services_.instance->shared ? &control.config().access : nullptr),
      accept_again_(loop,
                    [this] {
                        if (listener_watcher_) listener_watcher_->watch(true, false);
                    }),
      next_turn_(loop, [this] { resume_throttled(); }) {}

Clients::~Clients() = default;

void Clients::listen(UniqueFd listener) {
    listener_ = std::move(listener);
    listener_watcher_.emplace(*loop_, listener_.get(), [this] { accept(); });
}

void Clients::stop_listening() {
    listener_watcher_.reset();
    listener_.reset();
}

std::shared_ptr<const control::User> Clients::user_with_id(UserId id,
                                                           control::User::JobCheck check) const {
    return std::make_shared<const control::User>(*host_, id, host_->user_name(id), std::nullopt,
                                                 std::move(check));
}

bool Clients::has_too_much_unsent(const Session& session) {
    return session.peer->link().unsent() > max_unsent;
}

void Clients::send(ClientId client, Ref ref, message::Reply reply) {
    const auto found = sessions_.find(client);
    if (found == sessions_.end()) return;
    if (found->second.connection) {
        found->second.connection->take_reply(ref, std::move(reply));
    } else if (!has_too_much_unsent(found->second)) {
        send_reply(found->second.peer->link(), reply, ref);
        unflushed_.push_back(client);
    }
}

std::optional<Error> Clients::objection_to(Quota quota, std::int64_t spare) const {
    const bool is_here = quota.first == local_node;
    if (is_here ? quota.second == ::geteuid() : limits_ == nullptr) return std::nullopt;
    // The socket's mode keeps others out, except root, whose jobs would run as the owner.
    if (limits_ == nullptr)
        return Error{ErrorKind::refused, "this instance belongs to another user",
                     "only its owner can use it"};
    const auto open = connections_.find(quota);
    if ((is_here && quota.second == 0) || limits_->max_connections == 0 ||
        open == connections_.end() || open->second < limits_->max_connections + spare)
        return std::nullopt;
    return Error{
        ErrorKind::refused,
        fmt::format("you have {} to the broker already", counted(open->second, "connection")),
        "that is the limit set by access.max_connections; end some of your 'rmgr run' or 'rmgr "
        "wait' commands"};
}

bool Clients::may_read(ClientId id) {
    const Session& session = sessions_.at(id);
    // The socket wakes the loop again once the client has read its replies.
    if (session.peer->link().unsent() > max_unread) {
        session.peer->link().flush();
        if (session.peer->link().unsent() > max_unread) return false;
    }
    return has_turn(id);
}

// One user's requests take only a part of each turn of the loop, however many connections bring
// them.
bool Clients::has_turn(ClientId id) {
    if (requests_this_turn_[sessions_.at(id).quota] < requests_per_user_per_turn) return true;
    if (std::ranges::count(throttled_, id) == 0) throttled_.push_back(id);
    return false;
}

void Clients::spend_turn(const Session& session, bool slow) {
    requests_this_turn_[session.quota] += slow ? requests_per_user_per_turn : 1;
}

void Clients::resume(ClientId id) {
    const Session& session = sessions_.at(id);
    session.peer ? session.peer->resume() : session.connection->resume();
}

void Clients::resume_throttled() {
    std::vector<ClientId> waiting = std::exchange(throttled_, {});
    // The first client may use up its user's share, so the clients take turns at being first.
    if (!waiting.empty()) std::ranges::rotate(waiting, waiting.begin() + 1);
    for (const ClientId id : waiting) {
        if (sessions_.contains(id)) resume(id);
    }
}

void Clients::accept() {
    for (int count = 0;; ++count) {
        if (count == connections_per_turn) return;
        UniqueFd socket = accept_from(listener_.get());
        if (!socket) break;
        const uid_t uid = peer_of(socket.get()).user;
        auto user = limits_ != nullptr ? user_with_id(uid, {}) : owner_;
        if (auto credentials =
                limits_ == nullptr ? CredentialCheck::if_different(socket.get()) : nullptr)
            user = user_with_id(owner_->id(),
                                [credentials](const JobSpec& job) { credentials->check(job); });
        // All ids without an account share one quota. Otherwise each subordinate id of a user would
        // get its own.
        const UserId quota_user =
            limits_ == nullptr || user->name() != std::to_string(uid) ? uid : without_account;
        open(std::move(socket), std::move(user), {local_node, quota_user});
    }
    if (errno != EAGAIN && listener_watcher_) {
        // The broker is out of descriptors, so the other clients wait in the kernel's backlog.
        listener_watcher_->watch(false, false);
        accept_again_.start(pause_without_descriptors);
    }
}

void Clients::adopt_local(UniqueFd socket) {
    adopt(std::move(socket), owner_);
}

void Clients::adopt(UniqueFd socket, std::shared_ptr<const control::User> user) {
    const Quota quota{user->node(), user->id()};
    open(std::move(socket), std::move(user), quota);
}

void Clients::open(UniqueFd socket, std::shared_ptr<const control::User> user, Quota quota) {
    if (const auto objection = objection_to(quota, spare_connections)) {
        rejected_.reject(std::move(socket), *objection);
        return;
    }
    const ClientId id = ++last_id_;
    Session& session = sessions_[id];
    session.user = std::move(user);
    session.quota = quota;
    session.over_limit = objection_to(quota, 0);
    session.new_socket = std::move(socket);
    ++connections_[quota];
    if (detect_framing(id)) return;
    session.first_byte = std::make_unique<FdWatcher>(*loop_, session.new_socket.get(), [this, id] {
        if (detect_framing(id)) resume(id);
    });
}

// Returns false if the client has not sent anything yet.
bool Clients::detect_framing(ClientId id) {
    Session& session = sessions_.at(id);
    const auto framing = framing_of(session.new_socket.get());
    if (!framing) return false;
    session.first_byte.reset();
    std::size_t max_size = max_frame_size;
    if (limits_ != nullptr && limits_->max_request > 0)
        max_size = std::min(max_size, static_cast<std::size_t>(limits_->max_request));
    // An untrusted client may only open and accept routes, which takes small messages.
    if (const auto& remote = session.user->remote(); remote && remote->distrust)
        max_size = 256 * kib;
    if (framing == Framing::lines) {
        session.connection = std::make_unique<protocol::Connection>(
            *loop_, std::move(session.new_socket), services_,
            protocol::Connection::Options{
                {id, 0, session.user},
                max_size,
                session.over_limit,
                [this, id] { return has_turn(id); },
                [this, &session](bool slow) { spend_turn(session, slow); },
                [this, id] { close(id, std::nullopt); }});
        return true;
    }
    Peer::Handlers handlers{[this, id](const Frame& frame) { on_frame(id, frame); },
                            [this, id](const auto& error) { close(id, error); }};
    if (limits_ != nullptr) handlers.may_read = [this, id] { return may_read(id); };
    session.peer = std::make_unique<Peer>(*loop_, std::move(session.new_socket),
                                          std::move(handlers), max_size);
    return true;
}

UniqueFd Clients::hand_over(ClientId id) {
    if (!sessions_.contains(id)) return {};
    UniqueFd socket{::fcntl(sessions_.at(id).peer->link().fd(), F_DUPFD_CLOEXEC, 0)};
    close(id, std::nullopt);
    return socket;
}

void Clients::on_frame(ClientId id, const Frame& frame) {
    Session& session = sessions_.at(id);
    if (limits_ != nullptr) spend_turn(session, may_be_slow(frame));
    try {
        if (frame.is<message::Hello>()) {
            session.protocol = frame.as<message::Hello>().protocol;
            session.greeted = true;
            const auto& remote = session.user->remote();
            send(id, frame.ref(),
                 message::Hello{protocol_version, std::string{version()},
                                remote ? std::optional{remote->node_name} : std::nullopt,
                                control_->is_pool()});
            return;
        }
        if (!session.greeted) {
            throw Error{ErrorKind::protocol, "the first message must be hello"};
        }
        require_protocol(session.protocol, frame);
        if (frame.is<message::Change>()) session.has_changed = true;
        // `rmgr cancel` also sends a Wait, but only a short one, and it must work above the limit.
        const bool is_long_lived = frame.is<message::Submit>() || frame.is<message::Events>() ||
                                   (frame.is<message::Wait>() && !session.has_changed);
        if (is_long_lived && session.over_limit) throw Error{*session.over_limit};
        auto request = decode_request(frame);
        if (!request) {
            throw Error{
                ErrorKind::protocol,
                fmt::format("the broker does not know the request {}", in_quotes(frame.type())),
                "if rmgr was upgraded, run 'rmgr restart' and use the newer rmgr"};
        }
        // A later broker watches this process, to cancel the job if `rmgr run` dies meanwhile.
        if (auto* submit = std::get_if<message::Submit>(&*request);
            submit != nullptr && submit->attachment) {
            submit->attachment->client = session.user->remote()
                                             ? std::nullopt
                                             : identify(peer_of(session.peer->link().fd()).pid);
        }
        services_.inbox(
            control::ClientRequest{{id, frame.ref(), session.user}, std::move(*request)});
    } catch (const Error& error) {
        send(id, frame.ref(), message::Failure::from(error));
    }
}

void Clients::close(ClientId id, const std::optional<Error>& error) {
    if (error) send(id, 0, message::Failure::from(*error));
    if (const auto& peer = sessions_.at(id).peer) peer->flush();
    if (const Quota quota = sessions_.at(id).quota; --connections_[quota] == 0)
        connections_.erase(quota);
    sessions_.erase(id);
    services_.inbox(control::ClientGone{id});
}

void Clients::flush() {
    for (const ClientId id : std::exchange(unflushed_, {})) {
        const auto found = sessions_.find(id);
        if (found == sessions_.end()) continue;
        if (has_too_much_unsent(found->second)) {
            close(id, std::nullopt);
        } else {
            found->second.peer->flush();
        }
    }
    requests_this_turn_.clear();
    if (!throttled_.empty()) next_turn_.start({});
}

void Clients::say_goodbye(const message::Goodbye& goodbye) {
    for (auto& [id, session] : sessions_) {
        if (session.new_socket) detect_framing(id);
        if (session.peer) session.peer->send(goodbye);
        if (session.connection) session.connection->say_goodbye(goodbye.restarting);
    }
}

}  // namespace rmgr
