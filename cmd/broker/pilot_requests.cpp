// Routes the requests that concern pilots, borrowing brokers and nested instances.
#include "cmd/broker/broker.hpp"

namespace rmgr {

message::PilotReport Broker::pilots_for(const Person& reader) {
    message::PilotReport report{pilots_.sites_for(reader.name()), books_.store().pilots().all()};
    for (Pilot& pilot : report.pilots) {
        // A site's own words may name the user's files.
        if (!permissions_.may(reader, Act::read_private, pilot.user)) pilot.detail.reset();
    }
    return report;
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
                     books_.store().begin();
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
