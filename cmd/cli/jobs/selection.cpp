#include "cmd/cli/jobs/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cmd/cli/output/print.hpp"
#include "cmd/client/nested.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr::cli {
namespace {

constexpr auto state_names = names(JobState{});

// Both arguments have the form COLUMN=VALUE.
bool same_column(std::string_view one, std::string_view other) {
    return same_name(one.substr(0, one.find('=')), other.substr(0, other.find('=')));
}

// A column that is named more than once may have any of those values.
bool meets(const JobRecord& task, const std::vector<std::string>& conditions) {
    return std::ranges::all_of(conditions, [&](const std::string& condition) {
        const auto value = std::ranges::find_if(
            task.values, [&](const std::string& each) { return same_column(each, condition); });
        if (value == task.values.end()) {
            throw Error{ErrorKind::refused,
                        fmt::format("job {} has no column {}", task.id.value_or(0),
                                    in_quotes(condition.substr(0, condition.find('=')))),
                        "--where is for your own arrays from --grid or --table"};
        }
        return std::ranges::any_of(conditions, [&](std::string_view other) {
            return same_column(other, condition) &&
                   other.substr(other.find('=')) == value->substr(value->find('='));
        });
    });
}

// A task's values never change, so --where can be resolved before the command acts.
void narrow_by_values(Selector& select, const Arguments& arguments) {
    const std::vector<std::string> conditions = arguments.values("where");
    const auto is_malformed = [](const std::string& text) { return split(text, '=').size() < 2; };
    if (select.ids.empty() || std::ranges::any_of(conditions, is_malformed)) {
        throw Error{ErrorKind::usage, "--where needs an array's id, and COLUMN=VALUE",
                    "write it like '12 --where rate=0.1'"};
    }
    std::map<JobId, RangeSet> found;
    Client client{chosen_instance(arguments)};
    const Selector arrays{.ids = select.ids, .tasks = select.tasks};
    for_each_record(client, {.select = arrays, .tasks = true}, {}, [&](const JobRecord& task) {
        if (meets(task, conditions)) found[task.id.value()].add(task.task.value());
    });
    if (found.empty()) {
        throw Error{ErrorKind::refused, "no task has " + printable(join(conditions, " and ")),
                    "values are compared as text, so 0.10 is not 0.1"};
    }
    select.ids.clear();
    select.tasks.clear();
    for (const auto& [id, numbers] : found) {
        select.ids.push_back(id);
        for (const auto& [first, last] : numbers.ranges())
            select.tasks.push_back({id, first, last});
    }
}

}  // namespace

Instance chosen_instance(const Arguments& arguments) {
    return find_instance(arguments.value("instance"));
}

std::optional<std::int64_t> count_option(const Arguments& arguments, std::string_view name) {
    const auto text = arguments.value(name);
    if (!text) return std::nullopt;
    const auto count = parse_integer(*text);
    if (count && *count >= 0) return count;
    throw Error{ErrorKind::usage, fmt::format("--{} cannot be {}", name, in_quotes(*text)),
                "give a whole number"};
}

Deadline chosen_deadline(const Arguments& arguments) {
    const auto text = arguments.value("timeout");
    return text ? Deadline{Clock::now() + parse_duration(*text)} : std::nullopt;
}

std::vector<Option> with_filters(std::string_view help_for_all, std::initializer_list<Option> own) {
    std::vector<Option> options{
        {.name = "name",
         .value = "PATTERN",
         .help = "Jobs with this name; * and ? are wildcards",
         .offer = Offer::job_name},
        {.name = "state",
         .value = "STATE,...",
         .help = "Jobs in one of these states",
         .offer = Offer::choices,
         .choices = {state_names.begin(), state_names.end()}},
        {.name = "user", .value = "NAME", .help = "Jobs of this user"},
        {.name = "queue", .letter = 'q', .value = "NAME", .help = "Jobs in this queue"},
        {.name = "where",
         .value = "COLUMN=VALUE",
         .help = "Tasks with this value, in the arrays that you name"},
        {.name = "all", .help = help_for_all},
    };
    options.insert(options.end(), own);
    return options;
}

Selector chosen_jobs(const Arguments& arguments) {
    Selector select = parse_selector(arguments);
    if (arguments.has("where")) narrow_by_values(select, arguments);
    return select;
}

Selector required_jobs(const Arguments& arguments) {
    if (!arguments.operands.empty() || has_filters(arguments)) return chosen_jobs(arguments);
    throw Error{ErrorKind::usage, "no job was named",
                "give an id or a filter; 'rmgr queue --all' lists the jobs"};
}

bool names_one(const Arguments& arguments, const Selector& select) {
    return arguments.operands.size() == 1 && !has_filters(arguments) && select.tasks.size() <= 1 &&
           (select.tasks.empty() || select.tasks[0].first == select.tasks[0].last);
}

}  // namespace rmgr::cli
