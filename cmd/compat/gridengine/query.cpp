#include "cmd/compat/gridengine/query.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/compat/gridengine/dialect.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::gridengine {

Query::Query(const Words& words, std::string_view known) {
    const DashSyntax syntax{.used = known, .unknown = unknown_option, .manual = manual};
    operands = list_items(join(read_among_operands(words, syntax), ","));
}

void Query::refuse_operands() const {
    if (operands.empty()) return;
    throw Error{ErrorKind::usage, fmt::format("{} {}", unknown_option, in_quotes(operands.front())),
                "name a job with -j"};
}

bool Query::admits(std::string_view name, const std::string& value) const {
    const Words patterns = items(name);
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
               return matches_pattern(pattern, value);
           });
}

bool Query::admits_queue(const Entry& entry) const {
    return std::ranges::any_of(list_items(entry.job.queue + ',' + entry.tag("queues").value_or("")),
                               [&](const std::string& name) { return admits("q", name); });
}

std::vector<JobRecord> jobs_called(Client& client, const std::string& word, Selector others) {
    const auto id = parse_integer(word);
    others.name = word;
    if (!id) return list_jobs(client, others);
    const auto job = find_job(client, *id);
    if (!job || (others.ended && *others.ended != has_ended(job->state))) return {};
    return {*job};
}

std::string slots_of(const Entry& entry) {
    return printable(entry.tag("slots").value_or(
        std::to_string(entry.job.request.cpus * entry.job.request.node_count)));
}

}  // namespace rmgr::compat::gridengine
