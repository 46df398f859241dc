#include "cmd/cli/input/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cmd/cli/view/output.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

constexpr auto state_names = names(JobState{});

JobState parse_state(std::string_view text) {
    const std::string name = lower_case(trim(text));
    if (const auto state = from_name<JobState>(name)) return *state;
    const std::vector<std::string> all{state_names.begin(), state_names.end()};
    const auto meant = nearest(name, state_names);
    throw Error{ErrorKind::usage, fmt::format("{} is not a state", in_quotes(text)),
                meant ? fmt::format("did you mean '{}'?", *meant) : "use " + join(all, ", ")};
}

}  // namespace

Instance chosen_instance(const Arguments& arguments) {
    return find_instance(arguments.value("instance"));
}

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

std::optional<std::int64_t> count_option(const Arguments& arguments, std::string_view name) {
    const auto text = arguments.value(name);
    if (!text) return std::nullopt;
    const auto count = parse_integer(*text);
    if (count && *count >= 0) return count;
    throw Error{ErrorKind::usage, fmt::format("--{} cannot be {}", name, in_quotes(*text)),
                "give a whole number"};
}

std::vector<Option> with_filters(std::string_view help_for_all, std::initializer_list<Option> own) {
    std::vector<Option> options{
        {.name = "name", .value = "PATTERN", .help = "Jobs with this name; * and ? are wildcards"},
        {.name = "state",
         .value = "STATE,...",
         .help = "Jobs in one of these states",
         .offer = Offer::choices,
         .choices = {state_names.begin(), state_names.end()}},
        {.name = "user", .value = "NAME", .help = "Jobs of this user"},
        {.name = "queue", .letter = 'q', .value = "NAME", .help = "Jobs in this queue"},
        {.name = "all", .help = help_for_all},
    };
    options.insert(options.end(), own);
    return options;
}

bool has_filters(const Arguments& arguments) {
    return std::ranges::any_of(name_list("name", "state", "user", "queue", "all"),
                               [&](std::string_view name) { return arguments.has(name); });
}

Selector chosen_jobs(const Arguments& arguments) {
    Selector select = parse_jobs(arguments.operands);
    select.name = arguments.value("name");
    select.user = arguments.value("user");
    select.queue = arguments.value("queue");
    for (const std::string& list : arguments.values("state")) {
        for (const auto word : split(list, ',')) select.states.push_back(parse_state(word));
    }
    return select;
}

JobRecord fetch_job(Client& client, JobId id) {
    return client.call(message::List{.select = {.ids = {id}}}).jobs.at(0);
}

void for_each_page(Client& client, message::List request, std::optional<std::int64_t> most,
                   const std::function<void(std::vector<JobRecord>&)>& visit) {
    while (most != 0) {
        request.limit = std::min(most.value_or(message::page_size), message::page_size);
        message::JobPage page = client.call(request);
        if (most) *most -= std::ssize(page.jobs);
        visit(page.jobs);
        if (!page.next) return;
        request.from = page.next;
    }
}

}  // namespace rmgr::cli
