#include "cmd/api/options/job_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "cmd/api/options/option_values.hpp"
#include "cmd/api/options/time_values.hpp"
#include "core/base/expression.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/placeholders/parameters.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

using Text = std::string_view;

constexpr Text units = "thread core l2 l3 die numa socket";

std::string checked_expression(Text text) {
    static_cast<void>(Expression{text});
    return std::string{text};
}

std::optional<Duration> parse_limit(Text text) {
    return lower_case(text) == "none" ? std::nullopt : std::optional{parse_duration(text)};
}

std::int64_t parse_node_count(Text text) {
    if (text.empty() || std::isalpha(static_cast<unsigned char>(text.front())) == 0)
        return parse_count(text, "nodes");
    throw Error{ErrorKind::usage, in_quotes(text) + " is not a number of nodes",
                R"(to choose a machine, write --require 'name == "NODE"')"};
}

std::size_t padded_width(Text ranges) {
    for (const Text range : split(ranges, ',')) {
        for (const Text number : split(trim(range.substr(0, range.find(':'))), '-')) {
            if (number.size() > 1 && number.starts_with('0')) return number.size();
        }
    }
    return 0;
}

void add_requirement(Request& request, Text text) {
    const std::string added = checked_expression(text);
    request.require = request.require
                          ? checked_expression(fmt::format("({}) && ({})", *request.require, added))
                          : added;
}

template <Condition condition>
constexpr OptionSpec dependency(Text name, Text help) {
    return {.name = name,
            .value = "ID,...",
            .help = help,
            .set = [](JobOptions& job,
                      Text text) { add_dependencies(job.spec.rules, condition, text); },
            .form = Form::repeated,
            .in_foreground = condition != Condition::after_each,
            .offer = Offer::any_job};
}

// The shell does not expand the `~` in --output=~/log, which would create a folder named `~`.
std::string with_home(Text path) {
    const auto home = path.starts_with("~/") ? variable("HOME") : std::nullopt;
    return home ? *home + std::string{path.substr(1)} : std::string{path};
}

template <auto member>
constexpr OptionSpec file(Text name, char letter, Text help) {
    return {.name = name,
            .letter = letter,
            .value = "FILE",
            .help = help,
            .set = [](JobOptions& job, Text text) { job.spec.*member = with_home(text); },
            .offer = Offer::file};
}

template <bool is_table>
constexpr OptionSpec row_file(Text name, Text help) {
    return {.name = name,
            .value = "FILE",
            .help = help,
            .set =
                [](JobOptions& job, Text text) {
                    if (!job.rows) job.rows = RowFiles{.is_table = is_table};
                    job.rows->paths.emplace_back(text);
                    job.spec.array.reset();
                },
            .form = Form::repeated,
            .in_foreground = false,
            .offer = Offer::file};
}

// clang-format off
constexpr auto settings = std::to_array<OptionSpec>({
    {"name", 0, "NAME", "Name the job (default: after its script or program)",
     [](JobOptions& job, Text text) { job.spec.name = text; }, "name"},
    file<&JobSpec::output>("output", 'o', "Write output to FILE; {id}, {task} and {name} expand"),
    file<&JobSpec::error>("error", 'e', "Write errors to FILE (default: with the output)"),
    file<&JobSpec::input>("input", 0, "Read standard input from FILE"),
    {.name = "cwd", .letter = 'C', .value = "DIR",
     .help = "Run in DIR; relative commands and files start there",
     .set = [](JobOptions& job, Text text) { job.directory = with_home(text); }, .offer = Offer::directory},
    {.name = "env", .value = "NAME=VALUE", .help = "Set a variable; may be repeated",
     .set = [](JobOptions& job, Text text) { check_settable(job.variables.emplace_back(parse_variable(text))); },
     .form = Form::repeated},
    {.name = "clean-env",
     .help = "Keep only HOME, USER, LOGNAME, SHELL, LANG, TERM, and a minimal PATH",
     .set = [](JobOptions& job, Text text) { job.clean_environment = parse_switch(text); },
     .form = Form::flag},
    {"notify", 0, "LINE", "Run LINE with bash once the job, or the whole array, has ended",
     [](JobOptions& job, Text text) { job.spec.notify = text; }, "notify"},

    {"cpus", 'c', "N", "Book N logical CPUs (default: 1)",
     [](JobOptions& job, Text text) { job.spec.request.cpus = parse_count(text, "CPUs"); }, "cpus"},
    {"cores", 0, "N", "Take N whole cores, and pin the job to them",
     [](JobOptions& job, Text text) { job.spec.request.cores = parse_count(text, "cores"); },
     "cores bind bind_count exclusive"},
    {"mem", 'm', "SIZE", "Book and limit memory, swap included: 512M, 1.5G, or auto",
     [](JobOptions& job, Text text) { set_memory(job.spec.request, text); },
     "memory_bytes memory_auto memory_default"},
    {"gpus", 'g', "[MODEL:]N", "Take N GPUs, with MODEL in their names if it is given",
     [](JobOptions& job, Text text) { set_gpus(job.spec.request, text); }, "gpus gpu_model"},
    {"gpu-mem", 0, "SIZE", "Book SIZE of a GPU's memory, and share the card",
     [](JobOptions& job, Text text) { job.spec.request.gpu_memory = parse_size(text); },
     "gpu_memory_bytes"},
    {"use", 0, "NAME=N", "Take N of a counted resource; may be repeated",
     [](JobOptions& job, Text text) { add_uses(job.spec.request, text); }, "use", Form::repeated},
    {.name = "bind", .value = "UNIT[:N]",
     .help = "Take whole units: thread, core, l2, l3, die, numa or socket",
     .set = [](JobOptions& job, Text text) { set_binding(job.spec.request, text); },
     .amends = "bind bind_count cores exclusive", .offer = Offer::choices, .choices = units},
    {.name = "within", .value = "UNIT", .help = "Pin the job to CPUs inside one such unit",
     .set = [](JobOptions& job, Text text) {
         job.spec.request.within = parse_name<Unit>(text, "a unit");
     },
     .amends = "within exclusive", .offer = Offer::choices, .choices = units},
    {"nodes", 'N', "N", "Take that much on each of N machines, for 'rmgr launch'",
     [](JobOptions& job, Text text) { job.spec.request.node_count = parse_node_count(text); },
     "node_count"},
    {"require", 0, "EXPR", "Run only where this holds: 'arch == \"x86_64\" && memory >= 64G'",
     [](JobOptions& job, Text text) { add_requirement(job.spec.request, text); },
     "require", Form::repeated},
    {"prefer", 0, "EXPR", "Of the machines with room, take the one where this is highest",
     [](JobOptions& job, Text text) { job.spec.request.prefer = checked_expression(text); },
     "prefer"},
    {"site", 0, "NAME,...", "Run only at one of these sites",
     [](JobOptions& job, Text text) { job.spec.request.site = text; }, "site"},
    {.name = "send", .value = "PATH",
     .help = "Run in a scratch directory, with a copy of this; may be repeated",
     .set = [](JobOptions& job, Text text) { job.spec.send.emplace_back(text); },
     .form = Form::repeated, .offer = Offer::file},
    {.name = "fetch", .value = "PATH",
     .help = "Run in a scratch directory, and bring back only this; may be repeated",
     .set = [](JobOptions& job, Text text) { job.spec.fetch.emplace_back(text); },
     .form = Form::repeated, .offer = Offer::file},
    {"exclusive", 0, "", "Take the whole machine",
     [](JobOptions& job, Text text) { job.spec.request.exclusive = parse_switch(text); },
     "exclusive cores bind bind_count within", Form::flag},

    {"time", 't', "DURATION", "End the job after it has run this long: 90s, 2h30m, 1:30:00 or none",
     [](JobOptions& job, Text text) {
         job.spec.request.time_limit = parse_limit(text).value_or(no_time_limit);
     },
     "time_limit_s"},
    {"cpu-time", 0, "DURATION", "End the job once its processes have used this much CPU time",
     [](JobOptions& job, Text text) { job.spec.request.cpu_time = parse_limit(text); },
     "cpu_time_s"},
    {.name = "cpu-limit", .value = "KIND",
     .help = "soft: may use idle CPUs too; hard: never more than it booked",
     .set = [](JobOptions& job, Text text) {
         job.spec.request.cpu_limit = parse_name<CpuLimit>(text, "a kind of limit");
     },
     .amends = "cpu_limit", .offer = Offer::choices, .choices = "soft hard"},
    {"warn", 0, "SIGNAL@DURATION", "Send SIGNAL this long before the time limit: USR1@5m",
     [](JobOptions& job, Text text) { set_warning(job.spec.request, text); },
     "warn_signal warn_before_s warn_reach"},

    {"queue", 'q', "NAME", "Wait in this queue of the config",
     [](JobOptions& job, Text text) { job.spec.queue = text; }, "queue"},
    {"account", 0, "NAME", "Charge this account, for fair share",
     [](JobOptions& job, Text text) { job.spec.account = text; }, "account"},
    {"priority", 0, "N", "Go before jobs with a lower one (default: 0)",
     [](JobOptions& job, Text text) {
         job.spec.rules.priority = parse_number(text, -highest_priority, highest_priority);
     }, "priority"},
    {.name = "hold", .help = "Do not start until released",
     .set = [](JobOptions& job, Text text) { job.hold = parse_switch(text); },
     .form = Form::flag, .in_foreground = false},
    {"begin", 0, "WHEN", "Do not start before WHEN: 10m, 18:00, 2026-01-31T14:00",
     [](JobOptions& job, Text text) { job.spec.rules.begin = parse_begin(text, wall_time()); },
     "begin"},
    dependency<Condition::after>("after", "Start once these jobs or tasks have succeeded"),
    dependency<Condition::after_any>("after-any", "Start once they have ended, however"),
    dependency<Condition::after_failure>("after-failure", "Start once they have failed"),
    dependency<Condition::after_each>("after-each",
                                      "Start each task once the same task of these has succeeded, with its {COLUMN} values"),
    {.name = "retries", .value = "N", .help = "Run a task that fails again, up to N times",
     .set = [](JobOptions& job, Text text) {
         job.spec.rules.retries = parse_number(text, 0, most_retries);
         job.spec.rules.retry_on.clear();
         job.spec.own_retries = true;
     }, .amends = "retries own_retries retry_on", .in_foreground = false},
    {.name = "retry-delay", .value = "DURATION",
     .help = "Wait this long before the first retry, then twice as long (default: 1s)",
     .set = [](JobOptions& job, Text text) { job.spec.rules.retry_delay = parse_duration(text); },
     .amends = "retry_delay_s", .in_foreground = false},

    {.name = "array", .value = "RANGES", .help = "Run a task for each number: 1-100, 0-50:5,99",
     .set = [](JobOptions& job, Text text) {
         job.spec.array = Numbering::parse(text).text();
         job.task_width = padded_width(text);
         job.spec.parameters.grid.clear();
         job.rows.reset();
     }, .in_foreground = false},
    row_file<false>("each", "Run a task for each line of FILE, as {} or {.}; - is standard input"),
    row_file<true>("table", "Run a task for each row of a CSV or TSV file, with {COLUMN}"),
    {.name = "grid", .value = "NAME=A,B",
     .help = "Run a task for each value, as {NAME}; repeat it for all combinations",
     .set = [](JobOptions& job, Text text) {
         check_no_list_in_axis(text);
         job.spec.parameters.grid.emplace_back(text);
         job.spec.array.reset();
     }, .form = Form::repeated, .in_foreground = false},
    {.name = "max-running", .value = "N", .help = "Run at most N tasks of the array at a time",
     .set = [](JobOptions& job, Text text) {
         job.spec.rules.max_running = parse_number(text, 1, most_tasks);
     }, .amends = "max_running", .in_foreground = false},
});
// clang-format on

void check_one_source(const Arguments& arguments) {
    const auto refuse_both = [&](Text one, Text other) {
        if (!arguments.has(one) || !arguments.has(other)) return;
        throw Error{ErrorKind::usage,
                    fmt::format("--{} and --{} both say which tasks to make", one, other),
                    "give one of them; only --grid combines with --each or --table"};
    };
    for (const Text other : {"each", "table", "grid"}) refuse_both("array", other);
    refuse_both("each", "table");
}

// A grid name that is given again replaces the earlier one.
void drop_replaced_axes(std::vector<std::string>& grid, const std::vector<std::string>& later) {
    for (const Text axis : later) {
        const Text name = axis.substr(0, axis.find('=') + 1);
        std::erase_if(grid,
                      [&](Text earlier) { return !name.empty() && earlier.starts_with(name); });
    }
}

void set(JobOptions& options, const OptionSpec& setting, Text text) {
    if (text.empty()) {
        throw Error{ErrorKind::usage, fmt::format("--{} is empty", setting.name),
                    "give it a value, or leave it out"};
    }
    try {
        setting.set(options, text);
    } catch (const Error& error) {
        throw Error{error.kind(), fmt::format("--{}: {}", setting.name, error.what()),
                    error.hint()};
    }
}

}  // namespace

std::span<const OptionSpec> all_settings() {
    return settings;
}

const OptionSpec* find_setting(std::string_view name) {
    const auto* const found = std::ranges::find(settings, name, &OptionSpec::name);
    return found == settings.end() ? nullptr : found;
}

bool adds_up_in_script(std::string_view name) {
    return std::ranges::count(
               name_list("array", "each", "table", "grid", "input", "notify", "site"), name) > 0;
}

std::optional<std::string> only_value(const Arguments& arguments, std::string_view name) {
    const std::vector<std::string> values = arguments.values(name);
    if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end())
        return arguments.value(name);
    throw Error{ErrorKind::usage, fmt::format("--{} is given twice, and a job has only one", name),
                name == "input" ? "join the files, as in --shell 'cat a b | program'"
                                : "join the lines with && or ;"};
}

void JobOptions::apply(const Arguments& arguments) {
    check_one_source(arguments);
    for (const Text name : {"input", "notify"}) only_value(arguments, name);
    if (arguments.has("each") || arguments.has("table")) rows.reset();
    drop_replaced_axes(spec.parameters.grid, arguments.values("grid"));
    for (const auto& [name, values] : arguments.options) {
        const OptionSpec* setting = find_setting(name);
        if (setting == nullptr) continue;
        if (setting->form == Form::repeated) {
            for (const std::string& value : values) set(*this, *setting, value);
        } else if (name == "site" || name == "array") {
            set(*this, *setting, join(values, ","));
        } else {
            set(*this, *setting, values.empty() ? "true" : Text{values.back()});
        }
    }
    check_gpu_choice(variables, spec.request);
}

}  // namespace rmgr
