#include "core/control/access/permissions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

enum class Role : std::uint8_t { anyone, allowed, owner, owner_or_admin, admin, root };

struct Rule {
    Permission permission;
    Role role;
    std::string_view action;
    bool local_only = false;  // If true, the action is refused on the pool's other machines.
};

// Streams need no rule, because they pass only between a job and the connection that is attached to
// it.
constexpr auto rules = std::to_array<Rule>({
    {Permission::view, Role::anyone, "see the queue, the resources, usage and events"},
    {Permission::read_private, Role::owner_or_admin, "see the command and files of"},
    {Permission::submit, Role::allowed, "submit jobs"},
    {Permission::change, Role::owner_or_admin, "change"},
    {Permission::act_as_owner, Role::owner, "change the command or files of"},
    {Permission::prune, Role::owner_or_admin, "prune"},
    {Permission::raise_priority, Role::admin, "raise a job's priority"},
    {Permission::exceed_time, Role::admin, "exceed a queue's max_time"},
    {Permission::undo_admin_hold, Role::admin, "undo an admin's hold or pause"},
    {Permission::drain, Role::admin, "drain or undrain"},
    {Permission::reserve, Role::admin, "make or remove reservations"},
    {Permission::reload, Role::admin, "reload the config"},
    {Permission::stop, Role::admin, "stop the broker", true},
    {Permission::join_for_oneself, Role::allowed, "make tokens", true},
    // A machine with such a token sees every user's environment, and a trusted one can act as any
    // user.
    {Permission::join_for_others, Role::root,
     "make a token that is trusted, or for other users' jobs", true},
    {Permission::revoke, Role::owner_or_admin, "see or revoke the tokens for"},
    {Permission::give_up, Role::owner_or_admin, "give up or remove a node that runs"},
    {Permission::send_pilots, Role::allowed, "submit pilots", true},
});

const Rule& rule_for(Permission permission) {
    return rules.at(static_cast<std::size_t>(
        std::ranges::find(rules, permission, &Rule::permission) - rules.begin()));
}

}  // namespace

bool Permissions::is_superuser(const User& user) const {
    return !state_->is_shared() ||
           (!user.remote() && (user.id() == 0 || user.id() == state_->instance().user_id));
}

bool Permissions::is_admin(const User& user) const {
    const std::optional<std::string>& group = state_->config().access.admin_group;
    return is_superuser(user) || (group && user.is_among({'@' + *group}));
}

bool Permissions::may(const User& user, Permission permission, std::string_view owner) const {
    if (const auto& remote = user.remote();
        remote && (remote->distrust || rule_for(permission).local_only))
        return false;
    if (!state_->is_shared()) return true;
    switch (rule_for(permission).role) {
        case Role::anyone: return true;
        // The launcher checks this again, because it does not trust the broker.
        case Role::allowed: return user.account() && user.account()->may_submit;
        case Role::owner: return user.name() == owner;
        case Role::owner_or_admin: return user.name() == owner || is_admin(user);
        case Role::root: return is_superuser(user);
        case Role::admin: break;
    }
    return is_admin(user);
}

void Permissions::require(const User& user, Permission permission, std::string_view owner,
                          std::optional<JobId> job) const {
    if (may(user, permission, owner)) return;
    const Rule& rule = rule_for(permission);
    if (const auto& remote = user.remote(); remote && (remote->distrust || rule.local_only))
        throw remote->distrust.value_or(
            Error{ErrorKind::refused, fmt::format("you cannot {} from this machine", rule.action),
                  "run the command on the broker's machine"});
    if (rule.role == Role::root)
        throw Error{ErrorKind::refused, fmt::format("only root may {}", rule.action),
                    "leave out --user and --trusted to get a token for your own jobs"};
    const std::optional<std::string>& group = state_->config().access.admin_group;
    const std::string root = user.remote() ? "root on the broker's machine" : "root";
    const std::string admins =
        group ? fmt::format("a member of the group {}, or {}", printable(*group), root) : root;
    if (rule.role == Role::allowed && !user.account())
        throw Error{ErrorKind::refused, fmt::format("the user id {} has no account", user.id()),
                    "ask root to create an account for you"};
    if (rule.role == Role::allowed) {
        throw Error{ErrorKind::refused,
                    fmt::format("{} may not {} on this shared instance", printable(user.name()),
                                rule.action),
                    is_superuser(user) ? "submit as an ordinary user, or add --instance personal"
                                       : "ask root to add you with --allow, or use '--instance "
                                         "personal' for a queue of your own"};
    }
    if (rule.role == Role::admin || owner.empty())
        throw Error{ErrorKind::refused,
                    fmt::format("only an admin may {}{}", rule.action,
                                rule.role == Role::admin ? "" : " all users' jobs"),
                    user.remote() && user.id() == 0
                        ? "root on this machine is not an admin, so run the command as " + root
                        : "ask " + admins};
    const std::string jobs = job ? fmt::format("job {}, which is {}'s", *job, printable(owner))
                                 : fmt::format("{}'s jobs", printable(owner));
    throw Error{ErrorKind::refused, fmt::format("you may not {} {}", rule.action, jobs),
                rule.role == Role::owner
                    ? "only its owner may"
                    : fmt::format("ask {}, or an admin ({})", printable(owner), admins)};
}

void Permissions::authorise_submit(const User& user, std::string& token) const {
    require(user, Permission::submit);
    if (state_->is_shared() && !token.empty()) token = fmt::format("{}:{}", user.id(), token);
}

void Permissions::authorise(const User& user, message::Inspect& request) const {
    require(user, Permission::view);
    require(user, Permission::read_private, state_->history().owner_of(request.id), request.id);
}

void Permissions::authorise(const User& user, message::MakeToken& request) const {
    if (user.remote()) require(user, Permission::join_for_oneself);
    if (!request.user && !is_superuser(user)) request.user = user.name();
    require(user, request.trusted || request.user != user.name() ? Permission::join_for_others
                                                                 : Permission::join_for_oneself);
}

void Permissions::authorise(const User& user, message::RevokeToken& request) const {
    require(user, Permission::revoke,
            state_->storage().members().token(request.id).value_or(Token{}).user.value_or(""));
}

void Permissions::authorise(const User& user, message::GiveUp& request) const {
    require(user, Permission::view);
    const Pool& pool = state_->cluster().pool();
    require(
        user, Permission::give_up,
        pool.nodes().at(named_node(pool, request.node)).spec.constraints->only_user.value_or(""));
}

// A worker's token gives access only to the attempts on that worker. A worker with a launcher has
// other users too, and could run this user's job anyway, so it is believed about who the caller is.
void Permissions::require_own_attempt(const User& user, const AttemptKey& key) const {
    const ClusterState& cluster = state_->cluster();
    if (cluster.is_on(key, user.node()) &&
        (!state_->is_shared() || user.name() == cluster.jobs().at(key.job).subqueue().owner.user))
        return;
    throw Error{ErrorKind::refused,
                fmt::format("job {} is not running for you on this machine", key.job),
                "the job may have ended, or its node may have been given up"};
}

void Permissions::authorise(const User& user, message::OpenRoute& request) const {
    if (request.purpose == message::RoutePurpose::instance) {
        require(user, Permission::view);
        require(user, Permission::act_as_owner, state_->history().owner_of(request.key.job),
                request.key.job);
        return;
    }
    if (request.purpose != message::RoutePurpose::read_log) {
        require_own_attempt(user, request.key);
        return;
    }
    require(user, Permission::view);
    if (!may(user, Permission::act_as_owner, state_->history().owner_of(request.key.job)))
        throw Error{ErrorKind::refused,
                    "the log is on another machine, and only the job's owner can read it from here",
                    "ask the owner, or read the file on that machine"};
}

void Permissions::authorise(const User& user, message::RegisterEndpoint& request) const {
    request.key ? require_own_attempt(user, *request.key) : require(user, Permission::submit);
}

void Permissions::authorise_listing(const User& user, Selector& select) const {
    require(user, Permission::view);
    if (select.own && select.ids.empty() && !select.user && !is_superuser(user))
        select.user = user.name();
}

// A filter selects only the caller's own jobs unless it names a user, even for an admin.
void Permissions::restrict_selector(const User& user, Permission permission,
                                    Selector& select) const {
    require(user, Permission::view);
    if (is_superuser(user)) return;
    for (const JobId id : select.ids) require(user, permission, state_->history().owner_of(id), id);
    if (!select.ids.empty()) return;
    if (!select.user) select.user = user.name();
    require(user, permission, *select.user);
}

// Only a job's owner can lend its CPUs.
void Permissions::authorise(const User& user, message::Wait& request) const {
    require(user, Permission::view);
    const Job* job = state_->cluster().find(request.waiter.value_or(0));
    if (state_->is_shared() && job != nullptr && job->subqueue().owner.user != user.name())
        request.waiter.reset();
}

// This lists the fields that are kept, so that a field which is added later starts out private.
JobRecord redacted(const JobRecord& job) {
    JobRecord shown{.redacted = true};
    const auto keep = [&](auto... members) { ((shown.*members = job.*members), ...); };
    using Record = JobRecord;
    keep(&Record::id, &Record::task, &Record::array, &Record::name, &Record::user, &Record::queue,
         &Record::account, &Record::state, &Record::reason, &Record::exit_code, &Record::signal,
         &Record::attempt, &Record::nodes, &Record::submitted_at, &Record::started_at,
         &Record::ended_at, &Record::request, &Record::usage, &Record::tasks, &Record::rules,
         &Record::retry_at, &Record::limits, &Record::allocation, &Record::efficiency,
         &Record::submitted_on, &Record::dialect, &Record::serial, &Record::cause);
    // The reason for waiting is the broker's own text. The detail of a run may name the user's
    // files and processes.
    if (!has_ended(job.state) || (job.state != JobState::failed && !job.started_at))
        shown.detail = job.detail;
    return shown;
}

}  // namespace rmgr::control
