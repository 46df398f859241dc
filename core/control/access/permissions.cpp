#include "core/control/access/permissions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

enum class Who : std::uint8_t { anyone, allowed, owner, owner_or_admin, admin, root };

struct Rule {
    Permission permission;
    Who who;
    std::string_view deed;
    bool at_the_broker = false;  // and not from another machine of the pool
};

// Streams are not here: they pass only between a job and the connection that is attached to it.
constexpr auto rules = std::to_array<Rule>({
    {Permission::look, Who::anyone, "see the queue, the resources, usage and events"},
    {Permission::read_private, Who::owner_or_admin, "see the command and files of"},
    {Permission::submit, Who::allowed, "submit jobs"},
    {Permission::change, Who::owner_or_admin, "change"},
    {Permission::rewrite, Who::owner, "change what is run by"},
    {Permission::prune, Who::owner_or_admin, "prune"},
    {Permission::raise_priority, Who::admin, "raise a job's priority"},
    {Permission::exceed_time, Who::admin, "go past a queue's max_time"},
    {Permission::restrain, Who::admin, "undo an admin's hold or pause"},
    {Permission::drain, Who::admin, "drain or undrain"},
    {Permission::reserve, Who::admin, "make or remove reservations"},
    {Permission::reload, Who::admin, "reload the config"},
    {Permission::stop, Who::admin, "stop the broker", true},
    {Permission::join_for_oneself, Who::allowed, "make tokens", true},
    // Such a machine sees every user's environment, and a trusted one can act as any of them.
    {Permission::join_for_others, Who::root,
     "make a token that is trusted, or for other users' jobs", true},
    {Permission::revoke, Who::owner_or_admin, "see or revoke the tokens for"},
    {Permission::give_up, Who::owner_or_admin, "give up or remove a node that takes"},
    {Permission::send_pilots, Who::allowed, "send pilots", true},
});

const Rule& rule_for(Permission permission) {
    return rules.at(static_cast<std::size_t>(
        std::ranges::find(rules, permission, &Rule::permission) - rules.begin()));
}

}  // namespace

bool Permissions::runs_the_instance(const User& user) const {
    return !state_->is_shared() ||
           (!user.remote() && (user.id() == 0 || user.id() == state_->instance().user_id));
}

bool Permissions::is_admin(const User& user) const {
    const std::optional<std::string>& group = state_->config().access.admin_group;
    return runs_the_instance(user) || (group && user.is_among({'@' + *group}));
}

bool Permissions::may(const User& user, Permission permission, std::string_view owner) const {
    if (const auto& remote = user.remote();
        remote && (remote->distrust || rule_for(permission).at_the_broker))
        return false;
    if (!state_->is_shared()) return true;
    switch (rule_for(permission).who) {
        case Who::anyone: return true;
        // The launcher decides this again for itself.
        case Who::allowed: return user.account() && user.account()->may_submit;
        case Who::owner: return user.name() == owner;
        case Who::owner_or_admin: return user.name() == owner || is_admin(user);
        case Who::root: return runs_the_instance(user);
        case Who::admin: break;
    }
    return is_admin(user);
}

void Permissions::require(const User& user, Permission permission, std::string_view owner,
                          std::optional<JobId> job) const {
    if (may(user, permission, owner)) return;
    const Rule& rule = rule_for(permission);
    if (const auto& remote = user.remote(); remote && (remote->distrust || rule.at_the_broker))
        throw remote->distrust.value_or(Error{ErrorKind::refused,
                                              fmt::format("nobody may {} from here", rule.deed),
                                              "do that on the broker's machine"});
    if (rule.who == Who::root)
        throw Error{ErrorKind::refused, fmt::format("only root may {}", rule.deed),
                    "without --user and --trusted, you get one for your own jobs"};
    const std::optional<std::string>& group = state_->config().access.admin_group;
    const std::string root = user.remote() ? "root on the broker's machine" : "root";
    const std::string admins = group ? root + " or the group " + printable(*group) : root;
    if (rule.who == Who::allowed && !user.account())
        throw Error{ErrorKind::refused, fmt::format("the user id {} has no account", user.id()),
                    "ask root to make one"};
    if (rule.who == Who::allowed) {
        throw Error{
            ErrorKind::refused,
            fmt::format("{} may not {} on this shared instance", printable(user.name()), rule.deed),
            runs_the_instance(user)
                ? "submit as an ordinary user, or add --instance personal"
                : "root says who may, with --allow; '--instance personal' gives you a "
                  "queue of your own"};
    }
    if (rule.who == Who::admin || owner.empty())
        throw Error{ErrorKind::refused, fmt::format("only an admin may {}", rule.deed),
                    "ask " + admins};
    const std::string jobs = job ? fmt::format("job {}, which is {}'s", *job, printable(owner))
                                 : fmt::format("{}'s jobs", printable(owner));
    throw Error{ErrorKind::refused, fmt::format("you may not {} {}", rule.deed, jobs),
                rule.who == Who::owner
                    ? "only its owner may"
                    : fmt::format("ask {}, or an admin ({})", printable(owner), admins)};
}

void Permissions::authorise_upload(const User& user, std::string& token) const {
    require(user, Permission::submit);
    if (state_->is_shared() && !token.empty()) token = fmt::format("{}:{}", user.id(), token);
}

void Permissions::authorise(const User& user, message::Inspect& request) const {
    require(user, Permission::look);
    require(user, Permission::read_private, state_->history().owner_of(request.id), request.id);
}

void Permissions::authorise(const User& user, message::MakeToken& request) const {
    if (user.remote()) require(user, Permission::join_for_oneself);
    if (!request.user && !runs_the_instance(user)) request.user = user.name();
    require(user, request.trusted || request.user != user.name() ? Permission::join_for_others
                                                                 : Permission::join_for_oneself);
}

void Permissions::authorise(const User& user, message::RevokeToken& request) const {
    require(user, Permission::revoke,
            state_->storage().members().token(request.id).value_or(Token{}).user.value_or(""));
}

void Permissions::authorise(const User& user, message::GiveUp& request) const {
    require(user, Permission::look);
    const Pool& pool = state_->cluster().pool();
    require(
        user, Permission::give_up,
        pool.nodes().at(named_node(pool, request.node)).spec.constraints->only_user.value_or(""));
}

// A worker's token reaches as far as the attempts that it has been given. A worker with a launcher
// has other users too, and could run this one's job anyway, so its word counts against them.
void Permissions::require_party(const User& user, const AttemptKey& key) const {
    const ClusterState& cluster = state_->cluster();
    if (cluster.is_on(key, user.node()) &&
        (!state_->is_shared() || user.name() == cluster.jobs().at(key.job).subqueue().owner.user))
        return;
    throw Error{ErrorKind::refused,
                fmt::format("job {} has no such attempt of yours on this machine", key.job),
                "it may have ended, or been given up"};
}

void Permissions::authorise(const User& user, message::OpenRoute& request) const {
    if (request.purpose == message::RoutePurpose::instance) {
        require(user, Permission::look);
        require(user, Permission::rewrite, state_->history().owner_of(request.key.job),
                request.key.job);
        return;
    }
    if (request.purpose != message::RoutePurpose::read_log) {
        require_party(user, request.key);
        return;
    }
    require(user, Permission::look);
    if (!may(user, Permission::rewrite, state_->history().owner_of(request.key.job)))
        throw Error{ErrorKind::refused,
                    "the log is on another machine, where only the job's owner can have it read"};
}

void Permissions::authorise(const User& user, message::RegisterEndpoint& request) const {
    request.key ? require_party(user, *request.key) : require(user, Permission::submit);
}

void Permissions::look_at(const User& user, Selector& select) const {
    require(user, Permission::look);
    if (select.own && select.ids.empty() && !select.user && !runs_the_instance(user))
        select.user = user.name();
}

// Even an admin's filter means only their own jobs, unless it names a user.
void Permissions::confine(const User& user, Permission permission, Selector& select) const {
    require(user, Permission::look);
    if (runs_the_instance(user)) return;
    for (const JobId id : select.ids) require(user, permission, state_->history().owner_of(id), id);
    if (!select.ids.empty()) return;
    if (!select.user) select.user = user.name();
    require(user, permission, *select.user);
}

// Only a job's owner can lend its CPUs.
void Permissions::authorise(const User& user, message::Wait& request) const {
    require(user, Permission::look);
    const Job* job = state_->cluster().find(request.waiter.value_or(0));
    if (state_->is_shared() && job != nullptr && job->subqueue().owner.user != user.name())
        request.waiter.reset();
}

// It names what is kept, so that a field which is added later starts out private.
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
    // Why it waits is the broker's own text. How it ran may name its files and processes.
    if (!has_ended(job.state) || (job.state != JobState::failed && !job.started_at))
        shown.detail = job.detail;
    return shown;
}

}  // namespace rmgr::control
