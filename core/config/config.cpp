#include "core/config/config.hpp"

#include "core/base/address.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

std::optional<ConfigProblem> fault_in_site(const std::string& name, const SiteSettings& site,
                                           const std::string& own_site) {
    // The names of the site's pilot nodes start with the site's name.
    constexpr std::size_t longest = 40;
    const std::string key = "sites." + name;
    if (name.size() > longest || name.find_first_of("-.") == 0)
        return ConfigProblem{key, "cannot be used in a node's name",
                             "start it with a letter, and use at most 40 characters"};
    if (lower_case(name) == lower_case(own_site))
        return ConfigProblem{key, "has the name of this machine's own site", "choose another"};
    try {
        if (site.broker && Address::parse(*site.broker).host.empty())
            return ConfigProblem{key + ".broker", "names no host", "write HOST:PORT"};
    } catch (const Error& error) {
        return ConfigProblem{key + ".broker", std::string{"is wrong: "} + error.what(),
                             error.hint()};
    }
    return std::nullopt;
}

}  // namespace

std::optional<ConfigProblem> Config::fault() const {
    // This is the size of the largest message of an ordinary submit, with a margin.
    constexpr Bytes least_request = 2 * mib;
    for (const auto& [key, path] : {std::pair{"hooks.prolog", hooks.prolog},
                                    {"hooks.epilog", hooks.epilog},
                                    {"limits.tmp_dir", limits.tmp_dir}}) {
        if (path && !path->starts_with('/'))
            return ConfigProblem{key, "is not a full path", "start it with /"};
    }
    if (access.admin_group && (access.admin_group->empty() || access.admin_group->starts_with('@')))
        return ConfigProblem{"access.admin_group", "is not a group name",
                             "give the name alone, with no @"};
    if (pool.lease < std::chrono::seconds{2} || pool.lease > std::chrono::days{30})
        return ConfigProblem{"pool.lease", "is out of range", "give from 2s to 30d"};
    try {
        if (pool.listen) Address::parse(*pool.listen);
    } catch (const Error& error) {
        return ConfigProblem{"pool.listen", std::string{"is wrong: "} + error.what(), error.hint()};
    }
    if (hooks.time == Duration{})
        return ConfigProblem{"hooks.time", "is zero", R"(give a limit such as "5m")"};
    if (limits.memory_per_cpu > 0 && limits.memory_per_cpu < least_memory)
        return ConfigProblem{"limits.memory_per_cpu", "is under 1M", "give more, or 0 for none"};
    if (limits.log_size > 0 && limits.log_size < 16 * kib)
        return ConfigProblem{"limits.log_size", "is under 16K", "give more, or 0 for no limit"};
    if (access.max_request > 0 && access.max_request < least_request)
        return ConfigProblem{"access.max_request", "is under 2M", "--stream needs that much"};
    for (const auto& [name, site] : sites) {
        if (auto found = fault_in_site(name, site, worker.site)) return found;
    }
    return policies.fault();
}

NodeSettings settings_of(const Config& config) {
    const Config::Resources& given = config.resources;
    return {given.cpus,   given.memory,  given.counted, given.gpus,     config.limits.tmp_dir,
            config.hooks, config.worker, config.offer,  given.only_gpus};
}

}  // namespace rmgr
