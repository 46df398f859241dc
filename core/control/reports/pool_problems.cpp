#include "core/control/reports/pool_problems.hpp"

#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

constexpr Duration max_clock_skew = std::chrono::seconds{2};
constexpr std::size_t max_named = 8;

using Accounts = std::map<std::string, std::string, std::less<>>;

Accounts own_accounts(Host& host) {
    Accounts accounts;
    for (const auto& [name, id] : host.personal_accounts())
        accounts.emplace(name, std::to_string(id));
    return accounts;
}

std::string short_list(std::vector<std::string> items) {
    if (items.size() <= max_named) return join(items, ", ");
    const std::size_t more = items.size() - max_named;
    items.resize(max_named);
    return fmt::format("{} and {} more", join(items, ", "), more);
}

std::vector<std::string> differing_accounts(const Accounts& ours,
                                            const std::vector<std::string>& listed) {
    Accounts theirs;
    for (const std::string_view entry : listed)
        theirs.emplace(entry.substr(0, entry.find(':')), entry.substr(entry.find(':') + 1));
    std::vector<std::string> differences;
    for (const auto& [name, id] : ours) {
        const auto found = theirs.find(name);
        if (found == theirs.end() && listed.size() < most_listed_users)
            differences.push_back(name + " has no account");
        if (found != theirs.end() && found->second != id)
            differences.push_back(
                fmt::format("{} has the id {} instead of {}", name, found->second, id));
    }
    return differences;
}

// A network file system that one node has mounted is presumably meant to be on all of them.
std::vector<std::string> missing_mounts(const std::map<std::string, const Disks*>& networked,
                                        const Disks& disks) {
    std::vector<std::string> missing;
    for (const auto& [point, where] : networked) {
        if (!is_shared(*where, disks, point)) missing.push_back(point);
    }
    return missing;
}

}  // namespace

std::vector<Limitation> pool_problems(const NodeRegistry& nodes, Host& host) {
    std::vector<Limitation> problems;
    const NodeInfo& own = nodes.at(local_node);
    const Accounts accounts =
        own.facts.introduction.has_launcher && nodes.is_pool() ? own_accounts(host) : Accounts{};
    std::map<std::string, const Disks*> networked;
    for (const auto& [node, info] : nodes.all()) {
        for (const Mount& mount : info.machine.disks.mounts) {
            if (mount.networked && !info.facts.only_user)
                networked.emplace(mount.point, &info.machine.disks);
        }
    }
    for (const auto& [node, info] : nodes.all()) {
        const WorkerInfo& worker = info.facts.introduction;
        const auto add = [&, &name = info.machine.name](
                             std::string topic, const std::string& problem, std::string remedy) {
            problems.push_back(
                {std::move(topic), fmt::format("{}: {}", name, problem), std::move(remedy)});
        };
        if (auto missing = missing_mounts(networked, info.machine.disks);
            !missing.empty() && !info.facts.only_user)
            add("mounts", "it does not share " + short_list(std::move(missing)),
                "mount it there, or if it is shared, add it to 'shared' under [worker] in the "
                "config");
        if (node == local_node) continue;
        if (worker.version != own.facts.introduction.version)
            add("version",
                fmt::format("it runs rmgr {}, but the broker runs {}", worker.version,
                            own.facts.introduction.version),
                "upgrade the older one and restart it; running jobs are not affected");
        if (const Duration skew = std::chrono::abs(info.clock_ahead); skew > max_clock_skew) {
            add("clock",
                fmt::format("its clock is {} {} the broker's",
                            format_duration(std::chrono::round<std::chrono::seconds>(skew)),
                            info.clock_ahead > Duration{} ? "ahead of" : "behind"),
                "turn on NTP, for example with 'timedatectl set-ntp true'; make and NFS rely on "
                "file times");
        }
        if (auto differences =
                differing_accounts(worker.has_launcher ? accounts : Accounts{}, worker.accounts);
            !differences.empty())
            add("users", short_list(std::move(differences)),
                "give each user the same id everywhere, and restart that worker");
        for (const Limitation& limitation : info.machine.not_enforced)
            add(limitation.topic, limitation.problem, limitation.remedy);
    }
    return problems;
}

std::vector<Limitation> unenforced_on(const NodeRegistry& registry,
                                      const std::vector<std::string>& nodes, bool has_sites) {
    const std::set<std::string_view> asked{nodes.begin(), nodes.end()};
    if (!registry.is_pool()) {
        const Machine& own = registry.at(local_node).machine;
        const bool runs_here =
            asked.empty() ? own.cpus > 0 && !has_sites : asked.contains(own.name);
        return runs_here ? own.not_enforced : std::vector<Limitation>{};
    }
    std::map<std::string, std::pair<Limitation, std::vector<std::string>>> by_problem;
    for (const auto& [node, info] : registry.all()) {
        if (!asked.contains(info.machine.name)) continue;
        for (const Limitation& limitation : info.machine.not_enforced) {
            auto& [first, names] = by_problem[limitation.problem];
            if (names.empty()) first = limitation;
            names.push_back(info.machine.name);
        }
    }
    std::vector<Limitation> problems;
    for (const auto& [problem, found] : by_problem) {
        problems.push_back(found.first);
        problems.back().problem = fmt::format("{}: {}", short_list(found.second), problem);
    }
    return problems;
}

}  // namespace rmgr::control
