// Whether a job and a machine will have each other.
#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/pool/pool.hpp"

namespace rmgr {
namespace {

constexpr std::size_t most_expressions = 4096;

std::string site_of(const Terms& terms) {
    const auto found = terms.attributes.find("site");
    return found == terms.attributes.end() ? "" : std::get<std::string>(found->second);
}

}  // namespace

const Expression& Pool::parsed(const std::string& text) const {
    if (expressions_.size() == most_expressions) expressions_.clear();
    const auto [entry, fresh] = expressions_.try_emplace(text, text);
    if (fresh && std::ranges::count(entry->second.names(), "load") > 0) asks_about_load_ = true;
    return entry->second;
}

Pool::Objection Pool::objection_to(const Node& node, const Request& request, Among among) const {
    if (!among.nodes.empty() && std::ranges::count(among.nodes, node.spec.name) == 0)
        return Objection::queue;
    const Terms& terms = *node.spec.terms;
    if (among.owner != nullptr && terms.only_user && terms.only_user != among.owner->user)
        return Objection::user;
    if (request.site && !names_site(*request.site, site_of(terms))) return Objection::site;
    if (terms.time_left && request.time_limit.value_or(terms.time_assumed) > *terms.time_left)
        return Objection::time;
    if (request.require && !parsed(*request.require).holds(terms.attributes))
        return Objection::require;
    if (among.owner != nullptr && terms.accept &&
        !terms.accept->holds(attributes_of(request, *among.owner)))
        return Objection::accept;
    return Objection::none;
}

std::optional<std::string> Pool::objection(const Node& node, const Request& request,
                                           Among among) const {
    const Terms& terms = *node.spec.terms;
    switch (objection_to(node, request, among)) {
        case Objection::queue: return "is no node of the job's queue";
        case Objection::user:
            return fmt::format("takes only {}'s jobs", printable(terms.only_user.value()));
        case Objection::site: return "is at the site " + in_quotes(site_of(terms));
        case Objection::time:
            return fmt::format("has only {} left",
                               format_duration(std::chrono::floor<std::chrono::seconds>(
                                   std::max(terms.time_left.value(), {}))));
        case Objection::require:
            return "fails " + parsed(request.require.value()).objection(terms.attributes);
        case Objection::accept:
            return "takes only jobs with " +
                   terms.accept.value().objection(attributes_of(request, *among.owner));
        case Objection::none: break;
    }
    return std::nullopt;
}

double Pool::preference(NodeId id, const Request& request) const {
    return request.prefer ? parsed(*request.prefer).rank(nodes_.at(id).spec.terms->attributes) : 0;
}

}  // namespace rmgr
