#include "core/control/jobs/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/control/jobs/queues.hpp"
#include "core/pool/obstacle.hpp"

namespace rmgr::control {

bool has_cpus(const Pool& pool) {
    return std::ranges::any_of(pool.nodes(),
                               [](const auto& node) { return node.second.spec.capacity.cpus > 0; });
}

std::optional<std::vector<std::string>> site_objections(const Request& request, const JobSpec& spec,
                                                        const Config& config) {
    std::vector<std::string> all;
    if (objection_to_use(request, config.pool.counted)) return all;
    std::vector<std::string_view> known;
    for (const auto& [name, settings] : config.sites) {
        const auto objection = Site{name, &settings, config.limits.grace}.objection(
            request, queue_of(spec, config.policies));
        if (!objection) return std::nullopt;
        if (!request.site || names_site(*request.site, name))
            all.push_back(fmt::format("the site {} {}", name, *objection));
        known.push_back(name);
    }
    if (request.site && all.empty() && !known.empty()) {
        const auto meant = nearest(*request.site, known);
        all.push_back(fmt::format("the config has no site {}{}", in_quotes(*request.site),
                                  meant ? " (did you mean " + in_quotes(*meant) + "?)" : ""));
    }
    return all;
}

std::optional<std::string> why_never_fits(const JobSpec& spec, const Pool& pool,
                                          const Config& config) {
    const auto obstacle = never_fits(pool, spec.request);
    auto reasons = site_objections(spec.request, spec, config);
    if (!obstacle || !reasons) return std::nullopt;
    reasons->push_back(obstacle->problem);
    return fmt::format("{}; {}", join(*reasons, "; "), obstacle->remedy);
}

std::vector<std::string> constraint_warnings(const Request& request, const Pool& pool) {
    std::vector<std::string> warnings;
    if (!request.require && !request.prefer && !request.site && request.node_count == 1)
        return warnings;
    std::set<std::string_view> known{"gpu_model", "gpu_memory"};
    for (const auto& [id, node] : pool.nodes()) {
        for (const auto& [name, value] : node.spec.constraints->attributes) known.insert(name);
    }
    for (const auto& text : {request.require, request.prefer}) {
        for (const std::string& name :
             text ? Expression{*text}.names() : std::vector<std::string>{}) {
            if (known.contains(name)) continue;
            const bool is_node = std::ranges::any_of(pool.nodes(), [&](const auto& node) {
                return lower_case(node.second.spec.name) == lower_case(name);
            });
            warnings.push_back(fmt::format(
                "no machine has the attribute {}; {}", in_quotes(name),
                is_node ? fmt::format(R"(a node's name needs quotes, as in 'name == "{}"')", name)
                        : did_you_mean(name, std::vector(known.begin(), known.end()),
                                       "if it is meant as text, put it in quotes")));
        }
    }
    if (const auto obstacle = has_cpus(pool) ? never_fits(pool, request) : std::nullopt)
        warnings.push_back(fmt::format("{}, so the job waits for such a machine to join; {}",
                                       obstacle->problem, obstacle->remedy));
    return warnings;
}

}  // namespace rmgr::control
