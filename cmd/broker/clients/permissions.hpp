// Who may do what. The table is in permissions.cpp, and `require` is the one place that reads it.
// On a personal instance only the owner can connect, and may do everything.
#pragma once

#include <cstdint>
#include <string>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/clients/person.hpp"
#include "core/config/config.hpp"
#include "core/job/record.hpp"
#include "core/job/selector.hpp"
#include "core/messages/dialects.hpp"
#include "core/messages/jobs.hpp"
#include "core/messages/lines.hpp"
#include "core/messages/nests.hpp"
#include "core/messages/pilots.hpp"
#include "core/messages/resources.hpp"
#include "core/messages/scheduling.hpp"
#include "core/messages/submitting.hpp"
#include "core/messages/tokens.hpp"

namespace rmgr {

enum class Act : std::uint8_t {
    look,
    read_private,
    submit,
    change,
    rewrite,
    prune,
    raise_priority,
    exceed_time,
    restrain,
    drain,
    reserve,
    reload,
    stop,
    join_for_oneself,
    join_for_others,
    revoke,
    give_up,
    send_pilots,
};

class Permissions {
public:
    // `allowed` is null on a personal instance.
    Permissions(Books& books, const Config& config, const launcher::Allowed* allowed)
        : books_(&books), config_(&config), allowed_(allowed) {}

    [[nodiscard]] bool is_shared() const { return allowed_ != nullptr; }
    // `owner` is that of the job concerned.
    [[nodiscard]] bool may(const Person& person, Act act, std::string_view owner = {}) const;
    // Throws a refusal that says who could.
    void require(const Person& person, Act act, std::string_view owner = {},
                 std::optional<JobId> job = {}) const;

    // Every request passes one of these just before it is handled; one that has none cannot be
    // routed. They also narrow filters, and keep one user's tokens apart from another's.
    void admit(const Person& person, message::Submit& request) const {
        admit_upload(person, request.token);
    }
    void admit(const Person& person, message::SubmitMany& request) const {
        admit_upload(person, request.token);
    }
    void admit(const Person& person, message::Rows& request) const {
        admit_upload(person, request.token);
    }
    void admit(const Person& person, message::Attach& request) const {
        admit_upload(person, request.token);
    }
    void admit(const Person& person, message::Change& request) const {
        confine(person, Act::change, request.select);
    }
    void admit(const Person& person, message::Prune& request) const {
        confine(person, Act::prune, request.select);
    }
    void admit(const Person& person, message::Inspect& request) const;
    void admit(const Person& person, message::List& request) const {
        look_at(person, request.select);
    }
    void admit(const Person& person, message::Select& request) const {
        look_at(person, request.select);
    }
    void admit(const Person& person, message::DrainChange& /*request*/) const {
        require(person, Act::drain);
    }
    void admit(const Person& person, message::Reserve& /*request*/) const {
        require(person, Act::reserve);
    }
    void admit(const Person& person, message::Unreserve& /*request*/) const {
        require(person, Act::reserve);
    }
    void admit(const Person& person, message::Reload& /*request*/) const {
        require(person, Act::reload);
    }
    void admit(const Person& person, message::Stop& /*request*/) const {
        require(person, Act::stop);
    }
    void admit(const Person& person, message::Wait& request) const;
    void admit(const Person& person, message::MakeToken& request) const;
    void admit(const Person& person, message::RevokeToken& request) const;
    void admit(const Person& person, message::GiveUp& request) const;
    void admit(const Person& person, message::OpenRoute& request) const;
    void admit(const Person& person, message::Serve& request) const;
    void admit(const Person& person, message::Nest& request) const {
        require_party(person, request.key);
    }
    // Each concerns only the sender's own pilots.
    template <class Request>
        requires(std::same_as<Request, message::SiteListed> ||
                 std::same_as<Request, message::RoundDone>)
    void admit(const Person& person, Request& /*request*/) const {
        require(person, Act::send_pilots);
    }
    void admit(const Person& person, message::SteerSite& /*request*/) const {
        require(person, Act::submit);
    }
    void admit(const Person& person, message::Borrowing& /*request*/) const {
        require(person, Act::submit);
    }
    // It can only name a line that it was rung for.
    void admit(const Person& /*person*/, message::AcceptRoute& /*request*/) const {}
    template <class Request>
        requires(std::same_as<Request, message::Status> ||
                 std::same_as<Request, message::Resources> || std::same_as<Request, message::Why> ||
                 std::same_as<Request, message::UsageQuery> ||
                 std::same_as<Request, message::Events> || std::same_as<Request, message::Tokens> ||
                 std::same_as<Request, message::Offerings> ||
                 std::same_as<Request, message::TaskStates> ||
                 std::same_as<Request, message::Checkup> ||
                 std::same_as<Request, message::Unenforced> ||
                 std::same_as<Request, message::ListPilots> ||
                 std::same_as<Request, message::ListNests>)
    void admit(const Person& person, Request& /*request*/) const {
        require(person, Act::look);
    }

private:
    [[nodiscard]] bool runs_the_instance(const Person& person) const;
    [[nodiscard]] bool is_admin(const Person& person) const;
    void require_party(const Person& person, const AttemptKey& key) const;
    void admit_upload(const Person& person, std::string& token) const;
    void look_at(const Person& person, Selector& select) const;
    void confine(const Person& person, Act act, Selector& select) const;

    Books* books_;
    const Config* config_;
    const launcher::Allowed* allowed_;
};

// What anybody may know of a job.
JobRecord redacted(const JobRecord& job);

}  // namespace rmgr
