// Requests that change something. A handler refuses before it changes anything, and is run again if
// its batch cannot be stored.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "cmd/api/instance/spool.hpp"
#include "cmd/broker/broker.hpp"
#include "cmd/broker/jobs/fit.hpp"
#include "core/base/text.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr {

using message::Action;

// Of one user at a time: as much as one submit can have.
constexpr std::size_t most_row_bytes = 640 * mib;

// On the job's own machine it would not have started.
void Broker::on_log_written(const Caller& caller, const message::LogWritten& written) {
    const auto key = switchboard_.relay_ack(caller.client, written);
    if (!key) return;
    const std::string why = permissions_.is_shared()
                                ? "its log cannot be written on the machine that it came from"
                                : written.problem.value();
    tell(local_node, [this, key = *key, why] {
        if (books_.cluster().attempts().contains(key))
            books_.engine().cancel({key.job, RangeSet{books_.cluster().position_of(key)}}, why);
    });
}

void Broker::on_client_gone(ClientId client) {
    switchboard_.forget(client);
    waiters_.forget(client);
    attachments_.detach(client);
    // Behind its own requests, which may not have been handled yet.
    if (const auto upload = uploads_.extract(client)) {
        for (const auto& [token, bytes] : upload.mapped().bytes_by_token) drop_rows(token);
    }
}

void Broker::audit(const Caller& admin, EventKind kind, std::optional<std::string> detail) {
    // On a personal instance, only what changes the resources is news: to `top`, for one.
    const bool shared = permissions_.is_shared();
    if (books_.problem() || (!shared && (kind == EventKind::pruned || kind == EventKind::stopped)))
        return;
    books_.add_event({.time = wall_time(),
                      .kind = kind,
                      .detail = std::move(detail),
                      .by = shared ? std::optional{admin.person->name()} : std::nullopt});
    books_.promise();
}

void Broker::refuse_if_stopping() const {
    if (stop_ && stop_->cancel) {
        throw Error{ErrorKind::refused, "the broker is stopping", "submit again afterwards"};
    }
}

void Broker::submit(const Caller& caller, message::Submit request) {
    if (request.dry_run) {
        const Submission submission = admission_.prepare(*caller.person, request);
        JobRecord preview = listing_.preview(submission, request.hold);
        preview.detail = why_nowhere(submission.spec, books_.cluster().pool(), options_.config);
        reply_once_stored(caller, message::Submitted{.preview = preview});
        return;
    }
    const bool attached = request.attachment.has_value();
    const bool repeated = attached && books_.store().job_with_token(request.token);
    if (!repeated) refuse_if_stopping();
    if (attached) request.attachment->client = clients_.process_of(caller.client);
    const message::Submitted reply = admission_.submit(*caller.person, std::move(request));
    reply_once_stored(caller, reply);
    if (!attached || !reply.id) return;
    once_stored_.emplace_back([this, caller, repeated, id = reply.id.value()] {
        attachments_.attach(id, caller);
        if (repeated) attachments_.rewind(id);
    });
}

void Broker::add_rows(const Caller& caller, const message::Rows& request) {
    const std::string& values = request.payload;
    if (request.token.empty() || request.first < 1 || request.count < 1 ||
        request.first > most_tasks || request.count > most_tasks) {
        throw Error{ErrorKind::protocol, "these rows have no token, or are out of range"};
    }
    books_.require_room();
    std::size_t bytes = values.size();
    for (const auto& [client, upload] : uploads_) {
        if (upload.user != caller.person->id()) continue;
        for (const auto& [token, count] : upload.bytes_by_token) bytes += count + token.size();
    }
    if (permissions_.is_shared() && bytes > most_row_bytes) {
        throw Error{ErrorKind::refused, "you are sending too many rows at once",
                    "let one submit end before the next"};
    }
    books_.store().rows().add(request.token, request.first, request.count, values);
    if (clients_.connected(caller.client)) {
        Upload& upload = uploads_[caller.client];
        upload.user = caller.person->id();
        upload.bytes_by_token[request.token] += values.size();
    } else {
        once_stored_.emplace_back([this, token = request.token] { drop_rows(token); });
    }
    reply_once_stored(caller, message::Done{});
}

void Broker::drop_rows(const std::string& token) {
    writes_.push_back({{}, [this, token] {
                           books_.require_writable();
                           books_.store().rows().drop_unclaimed(token);
                       }});
    batch_due_ = true;
}

void Broker::change(const Caller& caller, const message::Change& request) {
    const std::vector<Scope> scopes = changes_.scopes(request);
    if (books_.problem()) change_unrecorded(request, scopes);
    const Callback answer = [this, caller,
                             reply = changes_.apply(*caller.person, request, scopes)]() mutable {
        changes_.add_under_way(reply);
        clients_.send(caller, reply);
    };
    once_stored_.emplace_back([this, answer] { once_recalled_.push_back(answer); });
}

// With a full disk nothing can be promised, but the job that is filling it must be stoppable. Its
// executor keeps the result until there is room.
void Broker::change_unrecorded(const message::Change& request, const std::vector<Scope>& scopes) {
    const bool cancelling = request.action == Action::cancel;
    std::vector<Order> orders;
    for (const Scope& scope : scopes) {
        if (!scope.has(JobState::running) || (!cancelling && request.action != Action::signal))
            break;
        for (const AttemptKey& key : books_.cluster().attempts_of(scope.job)) {
            if (scope.positions && !scope.positions->contains(books_.cluster().position_of(key)))
                continue;
            // When it ends on its first node, it is ended on the others.
            const NodeId node = books_.cluster().attempts().at(key).allocation.front().node;
            if (!books_.cluster().pool().nodes().at(node).online) continue;
            orders.push_back({.kind = cancelling ? Order::Kind::desired_state : Order::Kind::signal,
                              .node = node,
                              .key = key,
                              .desired_state = DesiredState::cancel,
                              .signal = request.signal,
                              .reach = request.reach});
        }
    }
    const Error problem = books_.problem().value();
    if (orders.empty()) throw Error{problem};
    orders_.send(orders);
    throw Error{problem.kind(),
                fmt::format("{} got the {}, but it is not recorded yet: {}",
                            counted(std::ssize(orders), "running task"), name_of(request.action),
                            problem.what()),
                problem.hint()};
}

void Broker::prune(const Caller& caller, const message::Prune& request) {
    Selector selector = request.select;
    selector.ended = true;
    message::Pruned reply{
        books_.job_queries().select(selector, {request.from, message::page_size})};
    if (std::ssize(reply.ids) == message::page_size) reply.next = reply.ids.back() + 1;
    const RangeSet notifying = books_.store().notifications().jobs();
    std::erase_if(reply.ids, [&](JobId id) { return notifying.contains(id); });
    const auto is_out_of_reach = [&](JobId id) {
        return (permissions_.is_shared() &&
                books_.job_queries().owner_of(id) != caller.person->name()) ||
               (roster_.posts().size() > 1 &&
                books_.job_queries().origin_of(id) != caller.person->node());
    };
    for (const JobId id : reply.ids) {
        if (!is_out_of_reach(id))
            std::ranges::move(books_.job_queries().default_logs(id),
                              std::back_inserter(reply.logs));
    }
    if (!request.dry_run) {
        books_.require_writable();
        if (const auto rest = books_.store().thin_out(reply.ids)) {
            reply.next = rest;
            std::erase_if(reply.ids, [&](JobId id) { return id >= *rest; });
        }
        std::map<std::pair<NodeId, std::string>, std::vector<std::string>> logs_by_owner;
        for (const JobId id : reply.ids) {
            if (!is_out_of_reach(id)) continue;
            std::ranges::move(
                books_.job_queries().default_logs(id),
                std::back_inserter(logs_by_owner[{books_.job_queries().origin_of(id),
                                                  books_.job_queries().owner_of(id)}]));
        }
        for (const auto& [place, logs] : logs_by_owner) {
            const auto& [node, owner] = place;
            books_.store().removals().add(node, owner, logs);
            // The service user's is the automatic pruning.
            if (caller.person->id() != ::geteuid() && caller.person->name() != owner)
                audit(caller, EventKind::pruned, "jobs of " + owner);
        }
        books_.store().forget(reply.ids);
        books_.promise();
    }
    reply_once_stored(caller, reply);
}

void Broker::request_stop(const Caller& caller, const message::Stop& request) {
    if (!request.cancel && !books_.cluster().attempts().empty() &&
        (books_.folder().is_lost() || Spool{options_.instance.spool()}.has_lost_an_executor())) {
        throw Error{ErrorKind::refused,
                    "files in the state folder were deleted or moved, so the next broker could not "
                    "find the "
                    "jobs that run",
                    "wait until they have ended, or end them with 'rmgr stop --cancel'"};
    }
    if (request.cancel) {
        // The jobs cannot end without them.
        const Post& own = roster_.at(local_node);
        for (const auto* stopped : {&own.stopped, &own.stopped_executors}) {
            for (const StoppedProcess& each : *stopped)
                ::kill(static_cast<pid_t>(each.pid), SIGCONT);
        }
    }
    audit(caller, EventKind::stopped,
          request.cancel ? std::optional<std::string>{"with --cancel"} : std::nullopt);
    // What cannot be stored is left to the client, which hears of it in the Goodbye.
    if (request.cancel && !books_.problem()) {
        const message::Change everything{.action = Action::cancel};
        std::vector<Scope> scopes = changes_.scopes(everything);
        std::ranges::reverse(scopes);
        for (const Scope& scope : scopes) {
            books_.engine().cancel(scope, "by 'rmgr stop --cancel'");
            books_.record();
        }
    }
    stop(request);
}

}  // namespace rmgr
