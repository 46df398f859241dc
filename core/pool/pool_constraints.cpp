// Checks the constraints that jobs and machines set on each other.
#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/pool/pool.hpp"

namespace rmgr {
namespace {

constexpr std::size_t most_expressions = 4096;

}  // namespace

const Expression& Pool::parsed(const std::string& text) const {
    if (expressions_.size() == most_expressions) expressions_.clear();
    const auto [entry, fresh] = expressions_.try_emplace(text, text);
    if (fresh && std::ranges::count(entry->second.names(), "load") > 0) asks_about_load_ = true;
    return entry->second;
}

Pool::Objection Pool::objection_to(const Node& node, const Request& request,
                                   NodeFilter node_filter) const {
    if (!node_filter.nodes.empty() && std::ranges::count(node_filter.nodes, node.spec.name) == 0)
        return Objection::queue;
    const NodeConstraints& constraints = *node.spec.constraints;
    if (node_filter.owner != nullptr && constraints.only_user &&
        constraints.only_user != node_filter.owner->user)
        return Objection::user;
    if (request.site && !names_site(*request.site, constraints.site())) return Objection::site;
    if (constraints.time_left &&
        request.time_limit.value_or(constraints.time_assumed) > *constraints.time_left)
        return Objection::time;
    if (request.require && !parsed(*request.require).holds(constraints.attributes))
        return Objection::require;
    if (node_filter.owner != nullptr && constraints.accept &&
        !constraints.accept->holds(attributes_of(request, *node_filter.owner)))
        return Objection::accept;
    return Objection::none;
}

std::optional<std::string> Pool::objection(const Node& node, const Request& request,
                                           NodeFilter node_filter) const {
    const NodeConstraints& constraints = *node.spec.constraints;
    switch (objection_to(node, request, node_filter)) {
        case Objection::queue: return "does not belong to the job's queue";
        case Objection::user:
            return fmt::format("accepts only {}'s jobs", printable(constraints.only_user.value()));
        case Objection::site: return "is at the site " + in_quotes(constraints.site());
        case Objection::time:
            return fmt::format("will leave the pool in {}",
                               format_duration(std::chrono::floor<std::chrono::seconds>(
                                   std::max(constraints.time_left.value(), {}))));
        case Objection::require:
            return "does not satisfy " +
                   parsed(request.require.value()).objection(constraints.attributes);
        case Objection::accept:
            return "accepts only jobs with " +
                   constraints.accept.value().objection(attributes_of(request, *node_filter.owner));
        case Objection::none: break;
    }
    return std::nullopt;
}

double Pool::preference(NodeId id, const Request& request) const {
    return request.prefer ? parsed(*request.prefer).rank(nodes_.at(id).spec.constraints->attributes)
                          : 0;
}

}  // namespace rmgr
