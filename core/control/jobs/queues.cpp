#include "core/control/jobs/queues.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/policy/caps.hpp"

namespace rmgr::control {
namespace {

Error unknown_name(std::string_view noun, const std::string& name, std::vector<std::string> known) {
    const std::vector<std::string_view> views(known.begin(), known.end());

    return {ErrorKind::refused, fmt::format("there is no {} {}", noun, in_quotes(name)),
            did_you_mean(name, views, "the config has " + join(known, ", "))};
}

std::vector<std::string> names_in(const auto& tables) {
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const auto& [name, table] : tables) names.push_back(name);
    return names;
}

void require_member(const User& user, const std::vector<std::string>& users, std::string_view noun,
                    const std::string& name) {
    if (users.empty() || user.is_among(users)) return;
    throw Error{ErrorKind::refused,
                fmt::format("{} may not use {} {}", printable(user.name()), noun, name),
                fmt::format("it is only for {}; choose another with --{}",
                            printable(join(users, ", ")), noun)};
}

// If the config has no accounts, any name is accepted, so that scripts from other clusters still
// run.
void choose_account(JobSpec& spec, const User& user, const Policies& policies) {
    if (policies.accounts.empty()) return;
    if (!spec.account) {
        for (const auto& [name, account] : policies.accounts) {
            if (!spec.account && user.is_among(account.users)) spec.account = name;
        }
        return;
    }
    const auto account = policies.accounts.find(*spec.account);
    if (account == policies.accounts.end())
        throw unknown_name("account", *spec.account, names_in(policies.accounts));
    require_member(user, account->second.users, "account", account->first);
}

}  // namespace

const QueueSettings& queue_of(const JobSpec& spec, const Policies& policies) {
    static const QueueSettings defaults;
    const auto queue = policies.queues.find(spec.queue.value_or(std::string{default_queue}));
    return queue == policies.queues.end() ? defaults : queue->second;
}

void assign_queue(JobSpec& spec, const User& user, const Policies& policies) {
    const std::string name = spec.queue.value_or(policies.scheduler.default_queue);
    if (name != default_queue && !policies.queues.contains(name)) {
        std::vector<std::string> known = names_in(policies.queues);
        if (std::ranges::count(known, default_queue) == 0) known.emplace_back(default_queue);
        throw unknown_name("queue", name, std::move(known));
    }
    spec.queue = name;
    const QueueSettings& queue = queue_of(spec, policies);
    require_member(user, queue.users, "queue", name);
    choose_account(spec, user, policies);
    spec.request.time_limit = queue.time_for(spec.request.time_limit);
    if (!spec.own_retries) spec.rules.retries = queue.retries;
}

void check_time(const Request& request, const JobSpec& spec, const Policies& policies) {
    const auto& max_time = queue_of(spec, policies).max_time;
    if (!max_time || (request.time_limit && request.time_limit <= max_time)) return;
    throw Error{
        ErrorKind::refused,
        fmt::format("the job asks for {}, and queue {} allows {}",
                    request.time_limit ? format_duration(*request.time_limit) : "unlimited time",
                    spec.queue.value_or(""), format_duration(*max_time)),
        fmt::format("ask for at most --time {}, or choose another --queue",
                    format_duration(*max_time))};
}

void check_size(const Request& request, const JobSpec& spec, const Policies& policies,
                const Pool& pool) {
    const QueueSettings& queue = queue_of(spec, policies);
    const std::string name = spec.queue.value_or("");
    const auto share = pool.place_when_idle(request, false, {queue.nodes});
    if (!share) {
        throw Error{ErrorKind::refused,
                    fmt::format("the job fits on no node of queue {} ({})", name,
                                printable(join(queue.nodes, ", "))),
                    "choose another --queue; 'rmgr resource list' shows the nodes"};
    }
    if (const auto cap = broken_cap(
            queue, {share->cpus * request.node_count, request.gpus * request.node_count, 1}, {},
            {})) {
        throw Error{
            ErrorKind::refused, "the job needs more than " + cap_text(*cap, name),
            cap->limit == 0 ? "choose another --queue" : "ask for less, or choose another --queue"};
    }
}

}  // namespace rmgr::control
