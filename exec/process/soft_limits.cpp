#include "exec/process/soft_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>

#include "exec/process/priority.hpp"

namespace rmgr {
namespace {

struct Resource {
    std::string_view name;  // as prlimit(1) has it
    int number = 0;
};

constexpr auto resources = std::to_array<Resource>({
    {"as", RLIMIT_AS},
    {"core", RLIMIT_CORE},
    {"cpu", RLIMIT_CPU},
    {"data", RLIMIT_DATA},
    {"fsize", RLIMIT_FSIZE},
    {"locks", RLIMIT_LOCKS},
    {"memlock", RLIMIT_MEMLOCK},
    {"msgqueue", RLIMIT_MSGQUEUE},
    {"nice", RLIMIT_NICE},
    {"nofile", RLIMIT_NOFILE},
    {"nproc", RLIMIT_NPROC},
    {"rss", RLIMIT_RSS},
    {"rtprio", RLIMIT_RTPRIO},
    {"rttime", RLIMIT_RTTIME},
    {"sigpending", RLIMIT_SIGPENDING},
    {"stack", RLIMIT_STACK},
});

rlimit own_limit(const Resource& resource) {
    rlimit limit{};
    ::getrlimit(resource.number, &limit);
    return limit;
}

std::string as_text(rlim_t value) {
    return value == RLIM_INFINITY ? "unlimited" : std::to_string(value);
}

std::optional<rlim_t> find_limit(const std::vector<std::string>& limits, const Resource& resource) {
    for (std::string_view entry : limits) {
        if (entry.substr(0, entry.find('=')) != resource.name) continue;
        entry.remove_prefix(entry.find('=') + 1);
        if (entry == "unlimited") return RLIM_INFINITY;
        rlim_t value = 0;
        if (std::from_chars(entry.begin(), entry.end(), value).ec == std::errc{}) return value;
    }
    return std::nullopt;
}

std::vector<std::string> own_limits(rlim_t rlimit::* which) {
    std::vector<std::string> limits;
    limits.reserve(resources.size() + 2);
    for (const Resource& resource : resources) {
        limits.push_back(fmt::format("{}={}", resource.name, as_text(own_limit(resource).*which)));
    }
    return limits;
}

}  // namespace

std::vector<std::string> own_soft_limits() {
    std::vector<std::string> limits = own_limits(&rlimit::rlim_cur);
    add_own_priority(limits);
    return limits;
}

std::vector<std::string> own_hard_limits() {
    std::vector<std::string> limits = own_limits(&rlimit::rlim_max);
    add_highest_priority(limits);
    return limits;
}

std::vector<std::string> limits_out_of_reach(const std::vector<std::string>& soft,
                                             const std::vector<std::string>& hard) {
    std::vector<std::string> warnings;
    for (const Resource& resource : resources) {
        const auto wanted = find_limit(soft, resource);
        const auto most = find_limit(hard, resource);
        if (!wanted || !most || *wanted <= *most) continue;
        warnings.push_back(
            fmt::format("the job's {} limit will be {}, not your {}, because of the broker's hard "
                        "limit; run 'rmgr restart' from this shell to raise it",
                        resource.name, as_text(*most), as_text(*wanted)));
    }
    if (auto warning = priority_out_of_reach(soft, hard)) warnings.push_back(std::move(*warning));
    return warnings;
}

std::vector<LimitChange> changes_to_reach(const std::vector<std::string>& soft) {
    std::vector<LimitChange> changes;
    for (const Resource& resource : resources) {
        const auto wanted = find_limit(soft, resource);
        if (!wanted) continue;
        const rlimit now = own_limit(resource);
        const rlim_t reachable = std::min(*wanted, now.rlim_max);
        if (reachable != now.rlim_cur)
            changes.push_back({resource.number, {reachable, now.rlim_max}});
    }
    return changes;
}

}  // namespace rmgr
