// Who may do what. The table of rules is in permissions.cpp. On a personal instance only the owner
// can connect, and may do everything.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/control/context/state.hpp"
#include "core/control/context/user.hpp"

namespace rmgr::control {

enum class Permission : std::uint8_t {
    view,
    read_private,
    submit,
    change,
    act_as_owner,  // Not even an admin may decide what runs under another user's name.
    prune,
    raise_priority,
    exceed_time,
    undo_admin_hold,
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

template <class Type, class... Types>
concept OneOf = (std::same_as<Type, Types> || ...);

class Permissions {
public:
    explicit Permissions(State& state) : state_(&state) {}

    // `owner` is the owner of the job that the action concerns.
    [[nodiscard]] bool may(const User& user, Permission permission,
                           std::string_view owner = {}) const;
    // Throws an error that says who has the permission.
    void require(const User& user, Permission permission, std::string_view owner = {},
                 std::optional<JobId> job = {}) const;

    // Every request passes one of these just before it is handled, and a request without one does
    // not compile. They also narrow filters, and keep one user's submit tokens apart from
    // another's.
    void authorise(const User& user,
                   OneOf<message::Submit, message::SubmitMany, message::Rows, message::Attach> auto&
                       request) const {
        authorise_submit(user, request.token);
    }
    void authorise(const User& user, message::Change& request) const {
        restrict_selector(user, Permission::change, request.select);
    }
    void authorise(const User& user, message::Prune& request) const {
        restrict_selector(user, Permission::prune, request.select);
    }
    void authorise(const User& user, message::Inspect& request) const;
    void authorise(const User& user,
                   OneOf<message::List, message::Select, message::Count> auto& request) const {
        authorise_listing(user, request.select);
    }
    void authorise(const User& user, message::DrainChange& /*request*/) const {
        require(user, Permission::drain);
    }
    void authorise(const User& user,
                   OneOf<message::Reserve, message::Unreserve> auto& /*request*/) const {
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
        require_own_attempt(user, request.key);
    }
    // These requests concern only the sender's own pilots.
    void authorise(const User& user,
                   OneOf<message::SiteListed, message::SubmitterReport> auto& /*request*/) const {
        require(user, Permission::send_pilots);
    }
    void authorise(const User& user,
                   OneOf<message::ControlSite, message::RegisterBorrower> auto& /*request*/) const {
        require(user, Permission::submit);
    }
    // These can only concern a route or a job that the same connection was given before.
    void authorise(const User& /*user*/,
                   OneOf<message::AcceptRoute, message::LogWritten, StreamData, StreamAck,
                         Resize> auto& /*request*/) const {}
    void authorise(const User& user,
                   OneOf<message::Status, message::Resources, message::Why, message::UsageQuery,
                         message::Events, message::Tokens, message::OfferQuery, message::TaskStates,
                         message::CheckPool, message::Unenforced, message::ListPilots,
                         message::ListNested> auto& /*request*/) const {
        require(user, Permission::view);
    }

private:
    // This is true of a personal instance's owner, and of root and the service user on the broker's
    // machine.
    [[nodiscard]] bool is_superuser(const User& user) const;
    [[nodiscard]] bool is_admin(const User& user) const;
    void require_own_attempt(const User& user, const AttemptKey& key) const;
    void authorise_submit(const User& user, std::string& token) const;
    void authorise_listing(const User& user, Selector& select) const;
    void restrict_selector(const User& user, Permission permission, Selector& select) const;

    State* state_;
};

// Returns the part of a job's record that anybody may read.
JobRecord redacted(const JobRecord& job);

}  // namespace rmgr::control
