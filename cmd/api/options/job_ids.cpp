#include "cmd/api/options/job_ids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cmd/api/options/option_values.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {

NamedJob parse_job(std::string_view text) {
    const std::size_t dot = text.find('.');
    const auto id = parse_integer(trim(text.substr(0, dot)));
    if (!id || *id < 0) {
        throw Error{ErrorKind::usage, fmt::format("{} is not a job id", in_quotes(text)),
                    "give the number that submit printed; 'rmgr queue --all' lists them"};
    }
    NamedJob job{.id = *id};
    if (dot == std::string_view::npos) return job;
    for (const std::string_view part : split(text.substr(dot + 1), ',')) {
        const std::size_t dash = part.find('-');
        const auto first = parse_integer(trim(part.substr(0, dash)));
        const auto last = parse_integer(trim(part.substr(dash + 1)));
        if (!first || !last || *first > *last || *last > highest_task) {
            throw Error{ErrorKind::usage, fmt::format("{} is not a job id", in_quotes(text)),
                        fmt::format("write tasks like {0}.3, {0}.3-9 or {0}.1,4-6", *id)};
        }
        job.tasks.add(*first, *last);
    }
    return job;
}

Selector parse_jobs(std::span<const std::string> words) {
    RangeSet whole;
    std::map<JobId, RangeSet> tasks;
    for (const std::string& word : words) {
        const NamedJob job = parse_job(word);
        if (job.tasks.empty()) whole.add(job.id);
        tasks[job.id].add(job.tasks);
    }
    Selector select;
    for (const auto& [id, numbers] : tasks) {
        select.ids.push_back(id);
        if (whole.contains(id)) continue;
        for (const auto& [first, last] : numbers.ranges())
            select.tasks.push_back({id, first, last});
    }
    return select;
}

bool has_filters(const Arguments& arguments) {
    return std::ranges::any_of(name_list("name", "state", "user", "queue", "where", "all"),
                               [&](std::string_view name) { return arguments.has(name); });
}

std::string id_text(JobId id, std::optional<TaskId> task) {
    return task ? fmt::format("{}.{}", id, *task) : std::to_string(id);
}

Selector parse_selector(const Arguments& arguments) {
    Selector select = parse_jobs(arguments.operands);
    select.name = arguments.value("name");
    select.user = arguments.value("user");
    select.queue = arguments.value("queue");
    for (const std::string& list : arguments.values("state")) {
        for (const auto word : split(list, ','))
            select.states.push_back(parse_name<JobState>(word, "a state"));
    }
    return select;
}

}  // namespace rmgr
