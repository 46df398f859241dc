// Who may do what. The table is in permissions.cpp, and `require` is the one place that reads it.
// On a personal instance only the owner can connect, and may do everything.
#pragma once

#include <cstdint>
#include <string>

#include "core/control/context/state.hpp"
#include "core/control/context/user.hpp"

namespace rmgr::control {

enum class Permission : std::uint8_t {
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
    explicit Permissions(State& state) : state_(&state) {}

    // `owner` is that of the job concerned.
    [[nodiscard]] bool may(const User& user, Permission permission,
                           std::string_view owner = {}) const;
    // Throws a refusal that says who could.
    void require(const User& user, Permission permission, std::string_view owner = {},
                 std::optional<JobId> job = {}) const;

    // Every request passes one of these just before it is handled; one that has none cannot be
    // routed. They also narrow filters, and keep one user's tokens apart from another's.
    void authorise(const User& user, message::Submit& request) const {
        authorise_upload(user, request.token);
    }
    void authorise(const User& user, message::SubmitMany& request) const {
        authorise_upload(user, request.token);
    }
    void authorise(const User& user, message::Rows& request) const {
        authorise_upload(user, request.token);
    }
    void authorise(const User& user, message::Attach& request) const {
        authorise_upload(user, request.token);
    }
    void authorise(const User& user, message::Change& request) const {
        confine(user, Permission::change, request.select);
    }
    void authorise(const User& user, message::Prune& request) const {
        confine(user, Permission::prune, request.select);
    }
    void authorise(const User& user, message::Inspect& request) const;
    void authorise(const User& user, message::List& request) const {
        look_at(user, request.select);
    }
    void authorise(const User& user, message::Select& request) const {
        look_at(user, request.select);
    }
    void authorise(const User& user, message::DrainChange& /*request*/) const {
        require(user, Permission::drain);
    }
    void authorise(const User& user, message::Reserve& /*request*/) const {
        require(user, Permission::reserve);
    }
    void authorise(const User& user, message::Unreserve& /*request*/) const {
        require(user, Permission::reserve);
    }
    void authorise(const User& user, message::Reload& /*request*/) const {
        require(user, Permission::reload);
    }
    void authorise(const User& user, message::Stop& /*request*/) const {
        require(user, Permission::stop);
    }
    void authorise(const User& user, message::Wait& request) const;
    void authorise(const User& user, message::MakeToken& request) const;
    void authorise(const User& user, message::RevokeToken& request) const;
    void authorise(const User& user, message::GiveUp& request) const;
    void authorise(const User& user, message::OpenRoute& request) const;
    void authorise(const User& user, message::RegisterEndpoint& request) const;
    void authorise(const User& user, message::RegisterNested& request) const {
        require_party(user, request.key);
    }
    // Each concerns only the sender's own pilots.
    template <class Request>
        requires(std::same_as<Request, message::SiteListed> ||
                 std::same_as<Request, message::SubmitterReport>)
    void authorise(const User& user, Request& /*request*/) const {
        require(user, Permission::send_pilots);
    }
    void authorise(const User& user, message::ControlSite& /*request*/) const {
        require(user, Permission::submit);
    }
    void authorise(const User& user, message::RegisterBorrower& /*request*/) const {
        require(user, Permission::submit);
    }
    // These can only concern a route or a job that the same connection was given before.
    template <class Request>
        requires(std::same_as<Request, message::AcceptRoute> ||
                 std::same_as<Request, message::LogWritten> || std::same_as<Request, StreamData> ||
                 std::same_as<Request, StreamAck> || std::same_as<Request, Resize>)
    void authorise(const User& /*user*/, Request& /*request*/) const {}
    template <class Request>
        requires(std::same_as<Request, message::Status> ||
                 std::same_as<Request, message::Resources> || std::same_as<Request, message::Why> ||
                 std::same_as<Request, message::UsageQuery> ||
                 std::same_as<Request, message::Events> || std::same_as<Request, message::Tokens> ||
                 std::same_as<Request, message::OfferQuery> ||
                 std::same_as<Request, message::TaskStates> ||
                 std::same_as<Request, message::CheckPool> ||
                 std::same_as<Request, message::Unenforced> ||
                 std::same_as<Request, message::ListPilots> ||
                 std::same_as<Request, message::ListNested>)
    void authorise(const User& user, Request& /*request*/) const {
        require(user, Permission::look);
    }

private:
    [[nodiscard]] bool runs_the_instance(const User& user) const;
    [[nodiscard]] bool is_admin(const User& user) const;
    void require_party(const User& user, const AttemptKey& key) const;
    void authorise_upload(const User& user, std::string& token) const;
    void look_at(const User& user, Selector& select) const;
    void confine(const User& user, Permission permission, Selector& select) const;

    State* state_;
};

// What anybody may know of a job.
JobRecord redacted(const JobRecord& job);

}  // namespace rmgr::control
