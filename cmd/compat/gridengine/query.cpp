#include "cmd/compat/gridengine/query.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace rmgr::compat::gridengine {

Query::Query(const Words& words, std::string_view flags, std::string_view valued,
             std::string_view optional) {
    for (auto word = words.begin(); word != words.end(); ++word) {
        Words* list = &operands;
        if (word->starts_with('-')) {
            const std::string name = word->substr(1);
            const auto is_in = [&](std::string_view names) {
                return std::ranges::count(list_items(names, ' '), name) > 0;
            };
            const bool has_next = word + 1 != words.end() && !(word + 1)->starts_with('-');
            if (!is_in(flags) && !is_in(valued) && !is_in(optional))
                throw Error{ErrorKind::usage, "invalid option argument " + in_quotes(*word),
                            "docs/gridengine.md lists the options"};
            if (is_in(valued) && !has_next)
                throw Error{ErrorKind::usage, *word + " lacks its value"};
            list = &options[name];
            if (is_in(flags) || !has_next) continue;
            ++word;
        }
        std::ranges::move(list_items(*word), std::back_inserter(*list));
    }
}

Words Query::items(std::string_view name) const {
    const auto found = options.find(name);
    return found == options.end() ? Words{} : found->second;
}

bool Query::admits(std::string_view name, const std::string& value) const {
    const Words patterns = items(name);
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
               return fits(pattern, value);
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
