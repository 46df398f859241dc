// Routes clients' requests, and handles those that change something. A handler refuses before it
// changes anything, and is run again if its batch cannot be stored.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cmd/broker/broker.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "exec/soft_limits.hpp"

namespace rmgr {
namespace {

using message::Action;

constexpr std::size_t longest_token = 128;

Verdict act(Engine& engine, const message::Change& request, JobId id) {
    switch (request.action) {
        case Action::cancel: return engine.cancel(id);
        case Action::signal: return engine.signal(id, request.signal, request.tree);
        case Action::hold: return engine.hold(id);
        case Action::release: return engine.release(id);
        case Action::pause: return engine.pause(id);
        case Action::resume: return engine.resume(id);
    }
    return Verdict::refused;
}

std::string refusal(Action action, JobId id, JobState state) {
    const auto line = [&](std::string_view cause, std::string_view instead = {}) {
        const std::string text = fmt::format("cannot {} job {}: {}", name_of(action), id, cause);
        return instead.empty() ? text : fmt::format("{}; try `rmgr {} {}`", text, instead, id);
    };
    if (has_ended(state)) return line(fmt::format("it has ended ({})", name_of(state)));
    if (action == Action::signal) return line("it has not started", "cancel");
    if (action == Action::hold) return line("it has started", "pause");
    if (state == JobState::held)
        return line("it is held", action == Action::resume ? "release" : "");
    return state == JobState::paused ? line("it is paused", "resume")
                                     : line("it is being cancelled");
}

bool is_under_way(const Ledger& ledger, JobId id) {
    return std::ranges::any_of(ledger.attempts_of(id), [&](const AttemptKey& key) {
        return ledger.attempts().at(key).cancelling || ledger.attempts().at(key).resuming;
    });
}

}  // namespace

void Broker::on_request(Caller caller, const Frame& frame) {
    const auto route = [&]<class Message>(Message /*tag*/, std::vector<Work>& queue, auto handle) {
        if (!frame.is<Message>()) return false;
        queue.push_back({caller, [handle, request = frame.as<Message>()] { handle(request); }});
        batch_due_ = batch_due_ || &queue == &writes_;
        return true;
    };
    const auto answer = [this, caller](const auto& reply) { clients_.send(caller, reply); };
    const bool known =
        route(message::Submit{}, writes_, [=, this](auto& request) { submit(caller, request); }) ||
        route(message::Change{}, writes_, [=, this](auto& request) { change(caller, request); }) ||
        route(message::Prune{}, writes_, [=, this](auto& request) { prune(caller, request); }) ||
        route(message::Stop{}, writes_, [this](auto& request) { request_stop(request); }) ||
        route(message::List{}, reads_, [=, this](auto& request) { answer(list(request)); }) ||
        route(message::Status{}, reads_, [=, this](auto& /*request*/) { answer(status()); }) ||
        route(message::Select{}, reads_,
              [=, this](auto& request) {
                  answer(message::JobIds{books_.catalogue().select(request.select)});
              }) ||
        route(message::Wait{}, reads_,
              [=, this](auto& request) { waiters_.wait(caller, request); }) ||
        route(message::Events{}, reads_,
              [=, this](auto& request) { waiters_.events(caller, request); }) ||
        route(message::Inspect{}, reads_,
              [=, this](auto& request) { waiters_.inspect(caller, request); }) ||
        attachments_.relay_from_client(caller.client, frame);
    if (!known) {
        throw Error{ErrorKind::protocol,
                    fmt::format("the broker knows no request {}", in_quotes(frame.type())),
                    "if rmgr was upgraded, run `rmgr restart`"};
    }
}

void Broker::submit(Caller caller, message::Submit request) {
    complete(request.job);
    validate(request.context);
    if (request.token.size() > longest_token) {
        throw Error{ErrorKind::usage, "the token is too long",
                    fmt::format("the limit is {} bytes", longest_token)};
    }
    drop_own_variables(request.context.environment);
    const Submission submission{
        .token = request.token.empty() ? std::nullopt : std::optional{request.token},
        .uid = ::geteuid(),
        .user = user_,
        .submitted_by = request.submitted_by,
        .submitted_at = wall_time(),
        .attachment = request.attachment,
        .spec = request.job};

    message::Submitted reply;
    if (request.dry_run) {
        JobRecord& preview = reply.preview.emplace(new_record(submission));
        preview.state = request.hold ? JobState::held : JobState::pending;
        preview.tasks.total = preview.tasks[preview.state] = 1;
        preview.output = request.job.output;
        preview.error = request.job.error ? request.job.error : request.job.output;
        if (const auto obstacle = books_.ledger().pool().never_fits(request.job.request)) {
            preview.detail = obstacle->problem;
        }
        return reply_once_stored(caller, reply);
    }

    reply.id = books_.store().job_with_token(request.token);
    const bool repeated = reply.id.has_value();
    if (!repeated) {
        if (stop_ && stop_->cancel) {
            throw Error{ErrorKind::refused, "the broker is stopping", "submit again afterwards"};
        }
        books_.require_writable();
        reply.warnings = check_fit(request);
        reply.id = books_.store().add_job(submission, request.context);
        books_.engine().submit(*reply.id, request.job.request, RangeSet{sole_task}, request.hold);
        books_.record();
    }
    books_.promise();
    reply_once_stored(caller, reply);
    if (!request.attachment) return;
    once_stored_.emplace_back([this, caller, repeated, id = *reply.id] {
        attachments_.attach(id, caller);
        if (repeated) attachments_.rewind(id);
    });
}

// Refuses a job that can never run here, and returns what its owner should know otherwise.
std::vector<std::string> Broker::check_fit(const message::Submit& request) {
    std::vector<std::string> warnings =
        limits_out_of_reach(request.context.soft_limits, machine_.hard_limits);
    const Pool& pool = books_.ledger().pool();
    if (const auto obstacle = pool.never_fits(request.job.request)) {
        // An instance with no CPUs at all is only meant to queue.
        if (std::ranges::any_of(pool.nodes(),
                                [](const auto& node) { return node.second.capacity.cpus > 0; })) {
            throw Error{ErrorKind::refused, obstacle->problem, obstacle->remedy};
        }
        warnings.push_back(
            fmt::format("the job waits: {}; {}", obstacle->problem, obstacle->remedy));
    }
    for (const Shortfall& shortfall : machine_.not_enforced) {
        if ((shortfall.topic == "memory" && request.job.request.memory) ||
            (shortfall.topic == "logout" && !request.attachment &&
             !std::exchange(warned_of_logout_, true))) {
            warnings.push_back(shortfall.problem + "; " + shortfall.remedy);
        }
    }
    return warnings;
}

void Broker::change(Caller caller, const message::Change& request) {
    if (request.action == Action::signal && (request.signal < 1 || request.signal >= NSIG)) {
        throw Error{ErrorKind::usage, fmt::format("there is no signal {}", request.signal),
                    "`kill -l` lists them"};
    }
    const bool by_id = !request.select.ids.empty();
    Selector selector = request.select;
    if (!by_id) selector.ended = false;
    const std::vector<JobId> ids = books_.catalogue().select(selector);
    if (books_.problem()) change_unrecorded(request, ids);

    message::Changed reply;
    for (const JobId id : ids) {
        Verdict verdict = Verdict::refused;
        const Job* job = books_.ledger().find(id);
        const JobState state =
            job != nullptr ? job->tasks.counts.state() : books_.catalogue().state_of(id);
        if (job != nullptr) {
            verdict = act(books_.engine(), request, id);
        } else if (request.action == Action::cancel && state == JobState::cancelled) {
            verdict = Verdict::unchanged;
        }
        if (verdict != Verdict::refused) {
            (verdict == Verdict::changed ? reply.changed : reply.unchanged).push_back(id);
        } else if (by_id) {
            reply.refusals.push_back(refusal(request.action, id, state));
        }
    }
    books_.record();
    books_.promise();
    once_stored_.emplace_back([this, caller, reply]() mutable {
        // Known only now, after the batch was scheduled.
        for (const auto* list : {&reply.changed, &reply.unchanged}) {
            std::ranges::copy_if(*list, std::back_inserter(reply.under_way),
                                 [&](JobId id) { return is_under_way(books_.ledger(), id); });
        }
        clients_.send(caller, reply);
    });
}

// With a full disk nothing can be promised, but the job that is filling it must be stoppable. Its
// executor keeps the result until there is room.
void Broker::change_unrecorded(const message::Change& request, const std::vector<JobId>& ids) {
    std::int64_t told = 0;
    for (const JobId id : ids) {
        for (const AttemptKey& key : books_.ledger().attempts_of(id)) {
            if (!hello_ || (request.action != Action::cancel && request.action != Action::signal))
                break;
            send_order(
                {.kind = request.action == Action::cancel ? Order::Kind::wish : Order::Kind::signal,
                 .key = key,
                 .wish = Wish::cancel,
                 .signal = request.signal,
                 .tree = request.tree});
            ++told;
        }
    }
    const Error problem = books_.problem().value();
    if (told == 0) throw Error{problem};
    throw Error{problem.kind(),
                fmt::format("{} got the {}, but it is not recorded yet: {}",
                            counted(told, "running job"), name_of(request.action), problem.what()),
                problem.hint()};
}

void Broker::prune(Caller caller, const message::Prune& request) {
    Selector selector = request.select;
    selector.ended = true;
    message::Pruned reply{books_.catalogue().select(selector, {request.from, message::page_size})};
    if (std::ssize(reply.ids) == message::page_size) reply.next = reply.ids.back() + 1;
    for (const JobId id : reply.ids) {
        std::ranges::move(books_.catalogue().default_logs(id), std::back_inserter(reply.logs));
    }
    if (!request.dry_run) {
        books_.require_writable();
        books_.store().forget(reply.ids);
        books_.promise();
    }
    reply_once_stored(caller, reply);
}

void Broker::request_stop(const message::Stop& request) {
    if (request.cancel) {
        const std::vector<JobId> ids = books_.catalogue().select({.ended = false});
        if (books_.problem() && !ids.empty()) change_unrecorded({.action = Action::cancel}, ids);
        for (const JobId id : ids) books_.engine().cancel(id, "by `rmgr stop --cancel`");
        books_.record();
    }
    stop(request);
}

}  // namespace rmgr
