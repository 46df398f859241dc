// Every request that a client can send, and who handles it: those that change state within the
// next batch, and the others after it.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/broker/broker.hpp"
#include "cmd/broker/nodes/drains.hpp"
#include "cmd/broker/nodes/reservations.hpp"
#include "cmd/broker/reports/checkup.hpp"
#include "cmd/broker/reports/offerings.hpp"
#include "cmd/broker/reports/usage.hpp"
#include "core/base/text.hpp"
#include "core/messages/counts.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr {

void Broker::on_request(const Caller& caller, message::Request letter) {
    if (route_job_request(caller, letter) || route_pool_request(caller, letter) ||
        route_pilot_request(caller, letter))
        return;
    attachments_.relay_from_client(caller.client, letter);
}

bool Broker::route_job_request(const Caller& caller, message::Request& letter) {
    const auto route = [&]<class Message>(const Message& /*tag*/, const auto& handle) {
        return this->route<Message>(caller, letter, handle);
    };
    const auto answer = [this, caller](const auto& reply) { clients_.send(caller, reply); };
    return route(message::Submit{},
                 [=, this](auto& request) { submit(caller, std::move(request)); }) ||
           route(message::SubmitMany{},
                 [=, this](auto& request) {
                     refuse_if_stopping();
                     reply_once_stored(caller,
                                       admission_.submit(*caller.person, std::move(request)));
                 }) ||
           route(message::Rows{}, [=, this](auto& request) { add_rows(caller, request); }) ||
           route(message::DrainChange{},
                 [=, this](auto& request) {
                     audit(caller, request.drain ? EventKind::drained : EventKind::undrained,
                           change_drain(books_, request));
                     reply_once_stored(caller, message::Done{});
                 }) ||
           route(message::Reserve{},
                 [=, this](auto& request) {
                     const message::Reserved reply = add_reservation(books_, request);
                     audit(caller, EventKind::reserved, fmt::format("reservation {}", reply.id));
                     reply_once_stored(caller, reply);
                 }) ||
           route(message::Unreserve{},
                 [=, this](auto& request) {
                     reply_once_stored(caller, remove_reservation(books_, request));
                     audit(caller, EventKind::unreserved,
                           fmt::format("reservation {}", request.id));
                 }) ||
           route(message::Reload{},
                 [=, this](auto& /*request*/) {
                     reply_once_stored(caller, reload());
                     audit(caller, EventKind::reloaded);
                 }) ||
           route(message::Change{}, [=, this](auto& request) { change(caller, request); }) ||
           route(message::Prune{}, [=, this](auto& request) { prune(caller, request); }) ||
           route(message::Stop{}, [=, this](auto& request) { request_stop(caller, request); }) ||
           route(message::List{}, [=, this](auto& request) { list(caller, request); }) ||
           route(message::Resources{}, [=, this](auto& request) { resources(caller, request); }) ||
           route(message::Status{}, [=, this](auto& /*request*/) { answer(status()); }) ||
           route(message::Why{},
                 [=, this](auto& request) { answer(why(*caller.person, request.id)); }) ||
           route(message::UsageQuery{},
                 [=, this](auto& request) { answer(report_usage(books_, request)); }) ||
           route(message::Select{},
                 [=, this](auto& request) {
                     answer(message::JobIds{books_.job_queries().select_all(request.select)});
                 }) ||
           route(message::Count{},
                 [=, this](auto& request) {
                     answer(message::Counted{books_.job_queries().count(request.select)});
                 }) ||
           route(message::Offerings{},
                 [=, this](auto& /*request*/) {
                     answer(offer_to(*caller.person, books_, options_.config));
                 }) ||
           route(message::TaskStates{},
                 [=, this](auto& request) { answer(task_sets_of(request.id, books_)); }) ||
           route(message::Wait{}, [=, this](auto& request) { waiters_.wait(caller, request); }) ||
           route(message::Events{},
                 [=, this](auto& request) { waiters_.events(caller, request); }) ||
           route(message::Inspect{},
                 [=, this](auto& request) { waiters_.inspect(caller, request); }) ||
           route(message::Attach{},
                 [=, this](auto& request) { attachments_.reattach(caller, request); });
}

bool Broker::route_pool_request(const Caller& caller, message::Request& letter) {
    if (const auto* written = std::get_if<message::LogWritten>(&letter)) {
        on_log_written(caller, *written);
        return true;
    }
    const auto answer = [this, caller](const auto& reply) { clients_.send(caller, reply); };
    return route<message::MakeToken>(caller, letter,
                                     [=, this](auto& request) {
                                         message::TokenMade reply =
                                             gate_.make_token(*caller.person, request);
                                         reply.address = remote_.address();
                                         reply.addresses = remote_.addresses();
                                         reply_once_stored(caller, reply);
                                     }) ||
           route<message::RevokeToken>(caller, letter,
                                       [=, this](auto& request) { revoke(caller, request.id); }) ||
           route<message::GiveUp>(caller, letter,
                                  [=, this](auto& request) { give_up(caller, request); }) ||
           route<message::Tokens>(
               caller, letter,
               [=, this](auto& /*request*/) { answer(gate_.tokens_for(*caller.person)); }) ||
           route<message::Checkup>(
               caller, letter,
               [=, this](auto& /*request*/) {
                   message::PoolProblems reply{pilots_.problems_for(caller.person->name())};
                   std::ranges::move(pool_problems(roster_), std::back_inserter(reply.problems));
                   answer(reply);
               }) ||
           route<message::Unenforced>(
               caller, letter,
               [=, this](auto& request) {
                   answer(message::PoolProblems{
                       unenforced_on(roster_, request.nodes, !options_.config.sites.empty())});
               }) ||
           route<message::Serve>(
               caller, letter, [=, this](auto& request) { switchboard_.serve(caller, request); }) ||
           route<message::OpenRoute>(
               caller, letter,
               [=, this](auto& request) {
                   const bool is_nest = request.purpose == message::RoutePurpose::instance;
                   switchboard_.dial(
                       caller, request,
                       is_nest ? std::optional{nests_.desk_of(request.key)} : std::nullopt);
               }) ||
           route<message::AcceptRoute>(
               caller, letter, [=, this](auto& request) { switchboard_.answer(caller, request); });
}

bool Broker::route_pilot_request(const Caller& caller, message::Request& letter) {
    const auto write = [&]<class Message>(const Message& /*tag*/, const auto& handle) {
        return route<Message>(caller, letter, [=, this](Message& request) {
            reply_once_stored(caller, handle(caller.person->name(), request));
        });
    };
    const auto read = [&]<class Message>(const Message& /*tag*/, const auto& handle) {
        return route<Message>(caller, letter, [=, this](Message& request) {
            clients_.send(caller, handle(*caller.person, request));
        });
    };
    return write(message::SteerSite{},
                 [this](const auto& user, auto& request) { return pilots_.obey(user, request); }) ||
           write(message::SiteListed{},
                 [this](const auto& user, auto& request) { return pilots_.take(user, request); }) ||
           write(message::RoundDone{},
                 [this](const auto& user, auto& request) {
                     pilots_.take(user, request);
                     return message::Done{};
                 }) ||
           write(message::Borrowing{},
                 [this](const auto& user, auto& request) {
                     Borrower& borrower = request.borrower;
                     borrower.name.resize(std::min(borrower.name.size(), longest_name));
                     borrower.user = user;
                     borrower.seen_at = wall_time();
                     books_.require_writable();
                     books_.store().pilots().save(borrower);
                     return message::Done{};
                 }) ||
           read(message::ListPilots{},
                [this](const Person& person, auto& /*request*/) { return pilots_for(person); }) ||
           read(message::Nest{}, [this](const Person& person,
                                        auto& request) { return nests_.take(person, request); }) ||
           read(message::ListNests{}, [this](const Person& person, auto& /*request*/) {
               return nests_.list_for(person);
           });
}

}  // namespace rmgr
