// A new request needs a type in core/messages/operations.hpp, a rule in access/permissions.hpp, and
// a handler here. The compiler reports whichever is missing.
#include "core/control/requests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <type_traits>
#include <variant>

#include "core/control/jobs/fit.hpp"
#include "core/control/jobs/pruning.hpp"
#include "core/control/nodes/drains.hpp"
#include "core/control/nodes/reservations.hpp"
#include "core/control/reports/instance_status.hpp"
#include "core/control/reports/offer.hpp"
#include "core/control/reports/pool_problems.hpp"
#include "core/control/reports/resources.hpp"
#include "core/control/reports/usage.hpp"

namespace rmgr::control {
namespace {

// A handler returns its reply. If it returns nothing, it arranges for the reply itself.
struct Handlers {
    Components& parts;
    State& state;
    const Caller& caller;
    const User& user;

    // These requests concern jobs.

    void operator()(message::Submit& request) const {
        if (request.dry_run) {
            state.reply(caller, preview(request));
            return;
        }
        const bool is_attached = request.attachment.has_value();
        const bool is_repeated = is_attached && state.storage().job_with_token(request.token);
        if (!is_repeated) refuse_if_stopping();
        const message::Submitted reply = parts.admission.submit(user, std::move(request));
        state.reply(caller, reply);
        if (!is_attached || !reply.id) return;
        state.after_commit(
            [&attachments = parts.attachments, client = caller, is_repeated, id = *reply.id] {
                attachments.attach(id, client);
                if (is_repeated) attachments.rewind(id);
            });
    }
    auto operator()(message::SubmitMany& request) const {
        refuse_if_stopping();
        return parts.admission.submit(user, std::move(request));
    }
    auto operator()(message::Rows& request) const {
        parts.uploads.add(caller, request);
        return message::Done{};
    }
    void operator()(message::Change& request) const {
        if (request.action == message::Action::retry) refuse_if_stopping();
        const std::vector<Scope> scopes = parts.changes.scopes(request);
        if (state.storage_failure()) throw parts.changes.apply_unrecorded(request, scopes);
        parts.change_replies.add(caller, parts.changes.apply(user, request, scopes));
    }
    auto operator()(message::Prune& request) const {
        return prune(user, request, state, parts.nodes);
    }
    auto operator()(message::List& request) const { return parts.listing.list(user, request); }
    auto operator()(message::Why& request) const { return parts.listing.why(user, request.id); }
    auto operator()(message::Select& request) const {
        return message::JobIds{state.history().select_all(request.select)};
    }
    auto operator()(message::Count& request) const {
        return message::Counted{state.history().count(request.select)};
    }
    auto operator()(message::TaskStates& request) const {
        return parts.listing.task_states(request.id);
    }
    void operator()(message::Wait& request) const { parts.waiters.wait(caller, request); }
    void operator()(message::Events& request) const { parts.waiters.events(caller, request); }
    void operator()(message::Inspect& request) const { parts.waiters.inspect(caller, request); }
    void operator()(message::Attach& request) const { parts.attachments.reattach(caller, request); }

    // These requests concern resources.

    auto operator()(message::DrainChange& request) const {
        audit(request.drain ? EventKind::drained : EventKind::undrained,
              change_drain(state, request));
        return message::Done{};
    }
    auto operator()(message::Reserve& request) const {
        const message::Reserved reply = add_reservation(state, request);
        audit(EventKind::reserved, fmt::format("reservation {}", reply.id));
        return reply;
    }
    auto operator()(message::Unreserve& request) const {
        const message::Reserved reply = remove_reservation(state, request);
        audit(EventKind::unreserved, fmt::format("reservation {}", reply.id));
        return reply;
    }
    auto operator()(message::Resources& request) const {
        return report_resources(state, parts.nodes, parts.gpus, request);
    }
    auto operator()(message::UsageQuery& request) const { return report_usage(state, request); }
    auto operator()(message::OfferQuery& /*request*/) const { return offer_to(user, state); }

    // These requests concern the instance.

    auto operator()(message::Status& /*request*/) const {
        return instance_status(state, parts.nodes, parts.gpus, parts.started_at);
    }
    auto operator()(message::CheckPool& /*request*/) const {
        message::PoolProblems reply{parts.pilots.problems_for(user.name())};
        std::ranges::move(pool_problems(parts.nodes, state.host()),
                          std::back_inserter(reply.problems));
        return reply;
    }
    auto operator()(message::Unenforced& request) const {
        return message::PoolProblems{
            unenforced_on(parts.nodes, request.nodes, !state.config().sites.empty())};
    }
    auto operator()(message::Reload& /*request*/) const {
        Config config = state.host().load_config();
        if (state.instance().listen) config.pool.listen = state.instance().listen;
        parts.listener.listen(config, parts.pilots.has_any());
        const bool had_offer_rules = state.config().offer.any();
        state.set_config(std::move(config));
        parts.nodes.edit(local_node).facts.introduction.settings = settings_of(state.config());
        state.engine().configure(state.config().policies);
        state.engine().set_pool_counts(state.config().pool.counted);
        parts.pilots.reconfigure();
        if (parts.nodes.at(local_node).online) {
            parts.membership.describe(local_node);
            if (had_offer_rules || state.config().offer.any())
                parts.desktops.send_rules(local_node);
        }
        audit(EventKind::reloaded, {});
        return message::Reloaded{config_warnings(state)};
    }
    // The reply is the broker's Goodbye, which every client gets.
    void operator()(message::Stop& request) const {
        if (!request.cancel && !state.cluster().attempts().empty() &&
            !state.host().could_next_broker_find_jobs()) {
            throw Error{ErrorKind::refused,
                        "files in the state folder were deleted or moved, so the next broker could "
                        "not find the running jobs",
                        "wait until they have ended, or end them with 'rmgr stop --cancel'"};
        }
        if (request.cancel) continue_stopped_processes();
        // If nothing can be stored, the Goodbye says so, and the client ends the jobs itself.
        if (!state.storage_failure()) {
            if (state.is_shared())
                audit(EventKind::stopped,
                      request.cancel ? std::optional<std::string>{"with --cancel"} : std::nullopt);
            if (request.cancel) parts.changes.cancel_all("by 'rmgr stop --cancel'");
        }
        state.set_stop(request);
    }

    // These requests concern the pool.

    auto operator()(message::MakeToken& request) const {
        return parts.join_auth.make_token(user, request);
    }
    auto operator()(message::RevokeToken& request) const {
        parts.membership.revoke(user, request.id);
        return message::Done{};
    }
    auto operator()(message::Tokens& /*request*/) const { return parts.join_auth.tokens_for(user); }
    auto operator()(message::GiveUp& request) const {
        return parts.membership.give_up(user, request);
    }

    // These requests concern pilots and nested instances.

    auto operator()(message::ControlSite& request) const {
        return parts.pilots.apply_action(user.name(), request);
    }
    auto operator()(message::SiteListed& request) const {
        return parts.pilots.handle(user.name(), request);
    }
    auto operator()(message::SubmitterReport& request) const {
        parts.pilots.handle(user.name(), request);
        return message::Done{};
    }
    auto operator()(message::RegisterBorrower& request) const {
        Borrower& borrower = request.borrower;
        borrower.name.resize(std::min(borrower.name.size(), longest_name));
        borrower.user = user.name();
        borrower.seen_at = state.now().wall;
        state.storage().pilots().save(borrower);
        return message::Done{};
    }
    auto operator()(message::ListPilots& /*request*/) const {
        message::PilotReport report{parts.pilots.sites_for(user.name()),
                                    state.storage().pilots().all()};
        for (Pilot& pilot : report.pilots) {
            // A message from the site may name the user's files.
            if (!parts.permissions.may(user, Permission::read_private, pilot.user))
                pilot.detail.reset();
        }
        return report;
    }
    auto operator()(message::RegisterNested& request) const {
        return parts.nested.handle(user, request);
    }
    auto operator()(message::ListNested& /*request*/) const { return parts.nested.list_for(user); }

    // These requests concern streams and routed connections.

    void operator()(message::RegisterEndpoint& request) const {
        parts.logs.rewind(parts.router.register_endpoint(caller, request));
    }
    void operator()(message::OpenRoute& request) const {
        const bool is_nested = request.purpose == message::RoutePurpose::instance;
        parts.router.open_route(
            caller, request,
            is_nested ? std::optional{parts.nested.endpoint_of(request.key)} : std::nullopt);
    }
    void operator()(message::AcceptRoute& request) const {
        parts.router.accept_route(caller, request);
    }
    void operator()(message::LogWritten& request) const {
        parts.logs.relay_from_agent(caller.client, request);
    }
    void operator()(StreamData& request) const { relay(std::move(request)); }
    void operator()(StreamAck& request) const { relay(request); }
    void operator()(Resize& request) const { relay(request); }

private:
    void relay(auto message) const {
        parts.attachments.relay_from_client(caller.client, std::move(message));
    }

    [[nodiscard]] message::Submitted preview(message::Submit& request) const {
        const Submission submission = parts.admission.prepare(user, request);
        JobRecord record = parts.listing.preview(submission, request.hold);
        record.detail = why_never_fits(submission.spec, state.cluster().pool(), state.config());
        return {.preview = record};
    }

    void refuse_if_stopping() const {
        if (state.is_cancelling_all())
            throw Error{ErrorKind::refused, "the broker is stopping",
                        "submit the job again once it has stopped"};
    }

    // Logs what an admin has done. A personal instance has only one user, who is not named.
    void audit(EventKind kind, std::optional<std::string> detail) const {
        state.add_event({.kind = kind,
                         .detail = std::move(detail),
                         .by = state.is_shared() ? std::optional{user.name()} : std::nullopt});
    }

    // Jobs cannot end while their worker or their executor is stopped.
    void continue_stopped_processes() const {
        const NodeInfo& local = parts.nodes.at(local_node);
        for (const auto* stopped : {&local.stopped, &local.stopped_executors}) {
            for (const StoppedProcess& process : *stopped) state.act(ContinueProcess{process.pid});
        }
    }
};

// These requests can do part of their work after a storage failure. Their handlers refuse whatever
// needs a write.
bool works_without_storage(const message::Request& request) {
    if (const auto* prune = std::get_if<message::Prune>(&request)) return prune->dry_run;
    return !message::changes_state(request) || std::holds_alternative<message::Submit>(request) ||
           std::holds_alternative<message::SubmitMany>(request) ||
           std::holds_alternative<message::Rows>(request) ||
           std::holds_alternative<message::Change>(request) ||
           std::holds_alternative<message::Stop>(request);
}

}  // namespace

void handle_request(Components& components, const Caller& caller, message::Request request) {
    State& state = components.state;
    const Handlers handlers{components, state, caller, *caller.user};
    const std::optional<Error>& failure = state.storage_failure();
    if (failure && !works_without_storage(request)) throw Error{*failure};
    std::visit(
        [&](auto& message) {
            components.permissions.authorise(*caller.user, message);
            if constexpr (std::is_void_v<decltype(handlers(message))>) {
                handlers(message);
            } else {
                state.reply(caller, handlers(message));
            }
        },
        request);
}

}  // namespace rmgr::control
