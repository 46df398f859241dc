// Every request that a client can send, and who handles it: those in `writes_` within the next
// batch, and those in `reads_` after it.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/messages/counts.hpp"
#include "cmd/api/messages/submitting.hpp"
#include "cmd/broker/broker.hpp"
#include "cmd/broker/nodes/drains.hpp"
#include "cmd/broker/nodes/reservations.hpp"
#include "cmd/broker/reports/checkup.hpp"
#include "cmd/broker/reports/offerings.hpp"
#include "cmd/broker/reports/usage.hpp"
#include "core/base/text.hpp"

namespace rmgr {

void Broker::on_request(const Caller& caller, const Frame& frame) {
    const bool known = route_job_request(caller, frame) ||
                       route<message::Rows>(caller, frame, writes_,
                                            [=, this, values = frame.payload()](auto& request) {
                                                add_rows(caller, request, values);
                                            }) ||
                       route_pool_request(caller, frame) || route_pilot_request(caller, frame) ||
                       attachments_.relay_from_client(caller.client, frame);
    if (!known) {
        throw Error{ErrorKind::protocol,
                    fmt::format("the broker knows no request {}", in_quotes(frame.type())),
                    "if rmgr was upgraded, run 'rmgr restart' and use the newer rmgr"};
    }
}

bool Broker::route_job_request(const Caller& caller, const Letter& letter) {
    const auto route = [&]<class Message>(const Message& /*tag*/, std::vector<Work>& queue,
                                          const auto& handle) {
        return this->route<Message>(caller, letter, queue, handle);
    };
    const auto answer = [this, caller](const auto& reply) { clients_.send(caller, reply); };
    return route(message::Submit{}, writes_,
                 [=, this](auto& request) { submit(caller, std::move(request)); }) ||
           route(message::SubmitMany{}, writes_,
                 [=, this](auto& request) {
                     refuse_if_stopping();
                     reply_once_stored(caller,
                                       admission_.submit(*caller.person, std::move(request)));
                 }) ||
           route(message::DrainChange{}, writes_,
                 [=, this](auto& request) {
                     audit(caller, request.drain ? EventKind::drained : EventKind::undrained,
                           change_drain(books_, request));
                     reply_once_stored(caller, message::Done{});
                 }) ||
           route(message::Reserve{}, writes_,
                 [=, this](auto& request) {
                     const message::Reserved reply = add_reservation(books_, request);
                     audit(caller, EventKind::reserved, fmt::format("reservation {}", reply.id));
                     reply_once_stored(caller, reply);
                 }) ||
           route(message::Unreserve{}, writes_,
                 [=, this](auto& request) {
                     reply_once_stored(caller, remove_reservation(books_, request));
                     audit(caller, EventKind::unreserved,
                           fmt::format("reservation {}", request.id));
                 }) ||
           route(message::Reload{}, writes_,
                 [=, this](auto& /*request*/) {
                     reply_once_stored(caller, reload());
                     audit(caller, EventKind::reloaded);
                 }) ||
           route(message::Change{}, writes_,
                 [=, this](auto& request) { change(caller, request); }) ||
           route(message::Prune{}, writes_, [=, this](auto& request) { prune(caller, request); }) ||
           route(message::Stop{}, writes_,
                 [=, this](auto& request) { request_stop(caller, request); }) ||
           route(message::List{}, reads_, [=, this](auto& request) { list(caller, request); }) ||
           route(message::Resources{}, reads_,
                 [=, this](auto& request) { resources(caller, request); }) ||
           route(message::Status{}, reads_, [=, this](auto& /*request*/) { answer(status()); }) ||
           route(message::Why{}, reads_,
                 [=, this](auto& request) { answer(why(*caller.person, request.id)); }) ||
           route(message::UsageQuery{}, reads_,
                 [=, this](auto& request) { answer(report_usage(books_, request)); }) ||
           route(message::Select{}, reads_,
                 [=, this](auto& request) {
                     answer(message::JobIds{books_.job_queries().select_all(request.select)});
                 }) ||
           route(message::Count{}, reads_,
                 [=, this](auto& request) {
                     answer(message::Counted{count_jobs(books_.store().database(),
                                                        books_.job_queries(), request.select)});
                 }) ||
           route(message::Offerings{}, reads_,
                 [=, this](auto& /*request*/) {
                     answer(offer_to(*caller.person, books_, options_.config));
                 }) ||
           route(message::TaskStates{}, reads_,
                 [=, this](auto& request) { answer(task_sets_of(request.id, books_)); }) ||
           route(message::Wait{}, reads_,
                 [=, this](auto& request) { waiters_.wait(caller, request); }) ||
           route(message::Events{}, reads_,
                 [=, this](auto& request) { waiters_.events(caller, request); }) ||
           route(message::Inspect{}, reads_,
                 [=, this](auto& request) { waiters_.inspect(caller, request); }) ||
           route(message::Attach{}, reads_,
                 [=, this](auto& request) { attachments_.reattach(caller, request); });
}

bool Broker::route_pool_request(const Caller& caller, const Frame& frame) {
    if (frame.is<message::LogWritten>()) {
        on_log_written(caller, frame.as<message::LogWritten>());
        return true;
    }
    const auto answer = [this, caller](const auto& reply) { clients_.send(caller, reply); };
    return route<message::MakeToken>(caller, frame, writes_,
                                     [=, this](auto& request) {
                                         message::TokenMade reply =
                                             gate_.make_token(*caller.person, request);
                                         reply.address = remote_.address();
                                         reply.addresses = remote_.addresses();
                                         reply_once_stored(caller, reply);
                                     }) ||
           route<message::RevokeToken>(caller, frame, writes_,
                                       [=, this](auto& request) { revoke(caller, request.id); }) ||
           route<message::GiveUp>(caller, frame, writes_,
                                  [=, this](auto& request) { give_up(caller, request); }) ||
           route<message::Tokens>(
               caller, frame, reads_,
               [=, this](auto& /*request*/) { answer(gate_.tokens_for(*caller.person)); }) ||
           route<message::Checkup>(
               caller, frame, reads_,
               [=, this](auto& /*request*/) {
                   message::PoolProblems reply{pilots_.problems_for(caller.person->name())};
                   std::ranges::move(pool_problems(roster_), std::back_inserter(reply.problems));
                   answer(reply);
               }) ||
           route<message::Unenforced>(
               caller, frame, reads_,
               [=, this](auto& request) {
                   answer(message::PoolProblems{
                       unenforced_on(roster_, request.nodes, !options_.config.sites.empty())});
               }) ||
           route<message::Serve>(
               caller, frame, reads_,
               [=, this](auto& request) { switchboard_.serve(caller, request); }) ||
           route<message::Dial>(
               caller, frame, reads_,
               [=, this](auto& request) {
                   const bool is_nest = request.errand == message::Errand::instance;
                   switchboard_.dial(
                       caller, request,
                       is_nest ? std::optional{nests_.desk_of(request.key)} : std::nullopt);
               }) ||
           route<message::Answer>(caller, frame, reads_, [=, this](auto& request) {
               switchboard_.answer(caller, request);
           });
}

bool Broker::route_pilot_request(const Caller& caller, const Frame& frame) {
    const auto write = [&]<class Message>(const Message& /*tag*/, const auto& handle) {
        return route<Message>(caller, frame, writes_, [=, this](Message& request) {
            reply_once_stored(caller, handle(caller.person->name(), request));
        });
    };
    const auto read = [&]<class Message>(const Message& /*tag*/, const auto& handle) {
        return route<Message>(caller, frame, reads_, [=, this](Message& request) {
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
