#include "cmd/broker/clients/permissions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

enum class Who : std::uint8_t { anyone, allowed, owner, owner_or_admin, admin, root };

struct Rule {
    Act act;
    Who who;
    std::string_view deed;
    bool at_the_broker = false;  // and not from another machine of the pool
};

// Streams are not here: they pass only between a job and the connection that is attached to it.
constexpr auto rules = std::to_array<Rule>({
    {Act::look, Who::anyone, "see the queue, the resources, usage and events"},
    {Act::read_private, Who::owner_or_admin, "see the command and files of"},
    {Act::submit, Who::allowed, "submit jobs"},
    {Act::change, Who::owner_or_admin, "change"},
    {Act::rewrite, Who::owner, "change what is run by"},
    {Act::prune, Who::owner_or_admin, "prune"},
    {Act::raise_priority, Who::admin, "raise a job's priority"},
    {Act::exceed_time, Who::admin, "go past a queue's max_time"},
    {Act::restrain, Who::admin, "undo an admin's hold or pause"},
    {Act::drain, Who::admin, "drain or undrain"},
    {Act::reserve, Who::admin, "make or remove reservations"},
    {Act::reload, Who::admin, "reload the config"},
    {Act::stop, Who::admin, "stop the broker", true},
    {Act::join_for_oneself, Who::allowed, "make tokens", true},
    // Such a machine sees every user's environment, and a trusted one can act as any of them.
    {Act::join_for_others, Who::root, "make a token that is trusted, or for other users' jobs",
     true},
    {Act::revoke, Who::owner_or_admin, "see or revoke the tokens for"},
    {Act::give_up, Who::owner_or_admin, "give up or remove a node that takes"},
    {Act::send_pilots, Who::allowed, "send pilots", true},
});

const Rule& rule_for(Act act) {
    return rules.at(
        static_cast<std::size_t>(std::ranges::find(rules, act, &Rule::act) - rules.begin()));
}

}  // namespace

bool Permissions::runs_the_instance(const Person& person) const {
    return !is_shared() ||
           (!person.afar() && (person.id() == 0 || person.id() == allowed_->service));
}

bool Permissions::is_admin(const Person& person) const {
    const std::optional<std::string>& group = config_->access.admin_group;
    return runs_the_instance(person) || (group && person.is_among({'@' + *group}));
}

bool Permissions::may(const Person& person, Act act, std::string_view owner) const {
    if (const auto& afar = person.afar(); afar && (afar->doubt || rule_for(act).at_the_broker))
        return false;
    if (!is_shared()) return true;
    switch (rule_for(act).who) {
        case Who::anyone: return true;
        // The launcher decides this again for itself.
        case Who::allowed: return person.account() && allowed_->includes(*person.account());
        case Who::owner: return person.name() == owner;
        case Who::owner_or_admin: return person.name() == owner || is_admin(person);
        case Who::root: return runs_the_instance(person);
        case Who::admin: break;
    }
    return is_admin(person);
}

void Permissions::require(const Person& person, Act act, std::string_view owner,
                          std::optional<JobId> job) const {
    if (may(person, act, owner)) return;
    const Rule& rule = rule_for(act);
    if (const auto& afar = person.afar(); afar && (afar->doubt || rule.at_the_broker))
        throw afar->doubt.value_or(Error{ErrorKind::refused,
                                         fmt::format("nobody may {} from here", rule.deed),
                                         "do that on the broker's machine"});
    if (rule.who == Who::root)
        throw Error{ErrorKind::refused, fmt::format("only root may {}", rule.deed),
                    "without --user and --trusted, you get one for your own jobs"};
    const std::optional<std::string>& group = config_->access.admin_group;
    const std::string root = person.afar() ? "root on the broker's machine" : "root";
    const std::string admins = group ? root + " or the group " + printable(*group) : root;
    if (rule.who == Who::allowed && !person.account())
        throw Error{ErrorKind::refused, fmt::format("the user id {} has no account", person.id()),
                    "ask root to make one"};
    if (rule.who == Who::allowed) {
        throw Error{ErrorKind::refused,
                    fmt::format("{} may not {} on this shared instance", printable(person.name()),
                                rule.deed),
                    runs_the_instance(person)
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

void Permissions::admit_upload(const Person& person, std::string& token) const {
    require(person, Act::submit);
    if (is_shared() && !token.empty()) token = fmt::format("{}:{}", person.id(), token);
}

void Permissions::admit(const Person& person, message::Inspect& request) const {
    require(person, Act::look);
    require(person, Act::read_private, books_->job_queries().owner_of(request.id), request.id);
}

void Permissions::admit(const Person& person, message::MakeToken& request) const {
    if (person.afar()) require(person, Act::join_for_oneself);
    if (!request.user && !runs_the_instance(person)) request.user = person.name();
    require(person, request.trusted || request.user != person.name() ? Act::join_for_others
                                                                     : Act::join_for_oneself);
}

void Permissions::admit(const Person& person, message::RevokeToken& request) const {
    require(person, Act::revoke,
            books_->store().members().token(request.id).value_or(Token{}).user.value_or(""));
}

void Permissions::admit(const Person& person, message::GiveUp& request) const {
    require(person, Act::look);
    const Pool& pool = books_->cluster().pool();
    require(
        person, Act::give_up,
        pool.nodes().at(named_node(pool, request.node)).spec.constraints->only_user.value_or(""));
}

// A worker's token reaches as far as the attempts that it has been given. A worker with a launcher
// has other users too, and could run this one's job anyway, so its word counts against them.
void Permissions::require_party(const Person& person, const AttemptKey& key) const {
    const ClusterState& cluster = books_->cluster();
    if (cluster.is_on(key, person.node()) &&
        (!is_shared() || person.name() == cluster.jobs().at(key.job).subqueue().owner.user))
        return;
    throw Error{ErrorKind::refused,
                fmt::format("job {} has no such attempt of yours on this machine", key.job),
                "it may have ended, or been given up"};
}

void Permissions::admit(const Person& person, message::OpenRoute& request) const {
    if (request.purpose == message::RoutePurpose::instance) {
        require(person, Act::look);
        require(person, Act::rewrite, books_->job_queries().owner_of(request.key.job),
                request.key.job);
        return;
    }
    if (request.purpose != message::RoutePurpose::read_log) {
        require_party(person, request.key);
        return;
    }
    require(person, Act::look);
    if (!may(person, Act::rewrite, books_->job_queries().owner_of(request.key.job)))
        throw Error{ErrorKind::refused,
                    "the log is on another machine, where only the job's owner can have it read"};
}

void Permissions::admit(const Person& person, message::Serve& request) const {
    request.key ? require_party(person, *request.key) : require(person, Act::submit);
}

void Permissions::look_at(const Person& person, Selector& select) const {
    require(person, Act::look);
    if (select.own && select.ids.empty() && !select.user && !runs_the_instance(person))
        select.user = person.name();
}

// Even an admin's filter means only their own jobs, unless it names a user.
void Permissions::confine(const Person& person, Act act, Selector& select) const {
    require(person, Act::look);
    if (runs_the_instance(person)) return;
    for (const JobId id : select.ids) require(person, act, books_->job_queries().owner_of(id), id);
    if (!select.ids.empty()) return;
    if (!select.user) select.user = person.name();
    require(person, act, *select.user);
}

// Only a job's owner can lend its CPUs.
void Permissions::admit(const Person& person, message::Wait& request) const {
    require(person, Act::look);
    const Job* job = books_->cluster().find(request.waiter.value_or(0));
    if (is_shared() && job != nullptr && job->subqueue().owner.user != person.name())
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

}  // namespace rmgr
