// Translates the --dependency option of Slurm.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/compat/common/entries.hpp"
#include "cmd/compat/slurm/ids.hpp"
#include "cmd/compat/slurm/job.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::slurm {
namespace {

constexpr auto conditions = std::to_array<std::pair<std::string_view, Condition>>(
    {{"after", Condition::after_start},
     {"afterany", Condition::after_any},
     {"afterok", Condition::after},
     {"afternotok", Condition::after_no_success},
     {"aftercorr", Condition::after_each},
     {"afterburstbuffer", Condition::after_any}});

Error wrong(std::string_view text) {
    return {ErrorKind::usage, "Job dependency problem: " + in_quotes(text),
            "write it like afterok:12:13,afterany:14"};
}

void add_singleton(Translation& job) {
    for (const JobRecord& other :
         list_jobs(job.target->client(),
                   {.name = job.spec().name, .user = own_user_name(), .ended = false})) {
        if (other.name == job.spec().name)
            job.spec().rules.dependencies.push_back({Condition::after_any, other.id.value()});
    }
}

void add_parent(Translation& job, Condition condition, std::string_view word) {
    if (word.find('+') != std::string_view::npos)
        throw Error{ErrorKind::usage,
                    fmt::format("the delay in {} is not supported", in_quotes(word)),
                    "leave it out, or use --begin"};
    Rules& rules = job.spec().rules;
    const auto named = parse_id(word);
    if (!named || (named->tasks && named->tasks->size() > std::int64_t{most_dependencies}))
        throw wrong(word);
    // A job that is no longer listed can still be a parent, because the broker knows how it ended.
    const FoundJob parent =
        look_up(job.target->client(), *named).value_or(FoundJob{{.id = named->id}, named->tasks});
    if (condition == Condition::after_each &&
        (!job.spec().array || !parent.job.array || parent.tasks || rules.any_dependency))
        condition = Condition::after;
    if (!parent.tasks) rules.dependencies.push_back({condition, parent.job.id.value()});
    for (Position position = 1; parent.tasks && position <= parent.tasks->size(); ++position)
        rules.dependencies.push_back(
            {condition, parent.job.id.value(), parent.tasks->number_at(position)});
}

}  // namespace

void translate_dependencies(Translation& job, std::string_view text) {
    const bool any = text.find('?') != std::string_view::npos;
    if (any && text.find(',') != std::string_view::npos)
        throw Error{ErrorKind::usage, "Job dependency problem: it has both , and ?",
                    "use one of them"};
    job.spec().rules.any_dependency = any;
    for (const std::string& item : list_items(text, any ? '?' : ',')) {
        Words words = list_items(item, ':');
        if (lower_case(item) == "singleton" && !any) {
            add_singleton(job);
            continue;
        }
        if (words.empty() || words.size() > most_dependencies) throw wrong(item);
        const auto* const named = std::ranges::find(conditions, lower_case(words.front()),
                                                    &decltype(conditions)::value_type::first);
        if (named != conditions.end()) words.erase(words.begin());
        if (words.empty()) throw wrong(item);
        for (const std::string& word : words)
            add_parent(job, named != conditions.end() ? named->second : Condition::after_any, word);
    }
}

}  // namespace rmgr::compat::slurm
