#include "cmd/broker/permissions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace rmgr {
namespace {

enum class Who : std::uint8_t { anyone, allowed, owner, owner_or_admin, admin };

struct Rule {
    Act act;
    Who who;
    std::string_view deed;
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
    {Act::stop, Who::admin, "stop the broker"},
});

const Rule& rule_for(Act act) {
    return rules.at(
        static_cast<std::size_t>(std::ranges::find(rules, act, &Rule::act) - rules.begin()));
}

}  // namespace

bool Permissions::runs_the_instance(const Person& person) const {
    return !is_shared() || person.id() == 0 || person.id() == allowed_->service;
}

bool Permissions::is_admin(const Person& person) const {
    const std::optional<std::string>& group = config_->access.admin_group;
    return runs_the_instance(person) || (group && person.is_among({'@' + *group}));
}

bool Permissions::may(const Person& person, Act act, std::string_view owner) const {
    if (!is_shared()) return true;
    switch (rule_for(act).who) {
        case Who::anyone: return true;
        // The launcher decides this again for itself.
        case Who::allowed: return person.account() && allowed_->includes(*person.account());
        case Who::owner: return person.name() == owner;
        case Who::owner_or_admin: return person.name() == owner || is_admin(person);
        case Who::admin: break;
    }
    return is_admin(person);
}

void Permissions::require(const Person& person, Act act, std::string_view owner,
                          std::optional<JobId> job) const {
    if (may(person, act, owner)) return;
    const Rule& rule = rule_for(act);
    const std::optional<std::string>& group = config_->access.admin_group;
    const std::string admins = group ? "root or the group " + printable(*group) : "root";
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
    if (rule.who == Who::admin)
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
    require(person, Act::read_private, books_->catalogue().owner_of(request.id), request.id);
}

void Permissions::look_at(const Person& person, Selector& select) const {
    require(person, Act::look);
    if (select.own && select.ids.empty() && !select.user && !runs_the_instance(person))
        select.user = person.name();
}

// Even an admin's filter means only their own jobs, unless it names a user.
void Permissions::confine(const Person& person, Act act, Selector& select) const {
    if (runs_the_instance(person)) return;
    for (const JobId id : select.ids) require(person, act, books_->catalogue().owner_of(id), id);
    if (!select.ids.empty()) return;
    if (!select.user) select.user = person.name();
    require(person, act, *select.user);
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
         &Record::retry_at, &Record::limits, &Record::allocation, &Record::efficiency);
    // Why it waits is the broker's own text. Why it failed may name its files.
    if (job.state != JobState::failed) shown.detail = job.detail;
    return shown;
}

}  // namespace rmgr
