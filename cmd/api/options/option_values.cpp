#include "cmd/api/options/option_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "cmd/api/options/job_ids.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr {
namespace {

Error is_not(std::string_view text, std::string_view what, const std::string& remedy) {
    return {ErrorKind::usage, fmt::format("{} is not {}", in_quotes(text), what), remedy};
}

std::int64_t parse_between(std::string_view text, std::string_view what, std::int64_t least,
                           std::int64_t most) {
    // Some programs write 2 as 2.0 in JSON.
    const auto number =
        parse_integer(trim(text.substr(0, text.size() - (text.ends_with(".0") ? 2 : 0))));
    if (number && *number >= least && *number <= most) return *number;
    throw is_not(text, what, fmt::format("give a whole number from {} to {}", least, most));
}

// Returns the text before and after the last `separator`.
std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text,
                                                                 char separator) {
    const std::size_t at = text.rfind(separator);
    if (at == std::string_view::npos) return {trim(text), std::nullopt};
    return {trim(text.substr(0, at)), trim(text.substr(at + 1))};
}

}  // namespace

std::int64_t parse_number(std::string_view text, std::int64_t least, std::int64_t most) {
    return parse_between(text, "allowed", least, most);
}

std::int64_t parse_count(std::string_view text, std::string_view noun, std::int64_t least) {
    return parse_between(text, fmt::format("a number of {}", noun), least, most_cpus);
}

bool parse_switch(std::string_view text) {
    const std::string word = lower_case(text);
    if (word == "true" || word == "yes" || word == "1") return true;
    if (word == "false" || word == "no" || word == "0") return false;
    throw is_not(text, "true or false", "give one of the two");
}

std::string parse_variable(std::string_view text) {
    if (!text.starts_with('=') && text.find('=') != std::string_view::npos)
        return std::string{text};
    throw is_not(text, "a variable", "write NAME=VALUE");
}

std::size_t parse_choice(std::string_view text, std::string_view what,
                         std::span<const std::string_view> choices) {
    const std::string word = lower_case(trim(text));
    const auto found = std::ranges::find(choices, word);
    if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
    const auto meant = nearest(word, choices);
    throw is_not(
        text, what,
        meant ? fmt::format("did you mean '{}'?", *meant)
              : "use " + join(std::vector<std::string>{choices.begin(), choices.end()}, ", "));
}

void set_memory(Request& request, std::string_view text) {
    request.memory_auto = lower_case(text) == "auto";
    request.memory = request.memory_auto ? std::nullopt : std::optional{parse_size(text)};
}

void set_gpus(Request& request, std::string_view text) {
    const auto [first, count] = cut(text, ':');
    if (first.empty() || (!count && !parse_integer(first))) {
        throw is_not(text, "a number of GPUs", "write it like 2, or a100:2 for one model");
    }
    request.gpus = parse_count(count.value_or(first), "GPUs", count ? 1 : 0);
    request.gpu_model = count ? std::optional<std::string>{first} : std::nullopt;
    if (request.gpus == 0) request.gpu_memory.reset();
}

void set_binding(Request& request, std::string_view text) {
    const auto [unit, count] = cut(text, ':');
    request.bind = parse_name<Unit>(unit, "a unit");
    request.bind_count = count ? std::optional{parse_count(*count, "units")} : std::nullopt;
}

void set_warning(Request& request, std::string_view text) {
    const auto [signal, before] = cut(text, '@');
    if (!before) throw is_not(text, "a signal and a time", "write it like USR1@5m");
    request.warn_signal = parse_signal(signal);
    request.warn_before = parse_duration(*before);
    request.warn_reach = SignalReach::first;
}

void add_uses(Request& request, std::string_view text) {
    for (const std::string_view part : split(text, ',')) {
        const auto [name, count] = cut(part, '=');
        if (name.empty()) throw is_not(part, "a counted resource", "write it like matlab=1");
        request.use[std::string{name}] = count ? parse_count(*count, printable(name)) : 1;
    }
}

void add_dependencies(Rules& rules, Condition condition, std::string_view text) {
    std::string list{trim(text)};
    std::ranges::replace(list, '\n', ',');  // `submit --stream` prints one id on each line.
    for (const std::string_view word : split(list, ',')) {
        const NamedJob job = parse_job(word);
        const auto count = static_cast<std::size_t>(std::max<std::int64_t>(job.tasks.size(), 1));
        if (rules.dependencies.size() + count > most_dependencies) {
            throw Error{
                ErrorKind::usage, "the job has too many dependencies",
                fmt::format("the limit is {}; a whole array counts as one", most_dependencies)};
        }
        if (job.tasks.empty()) rules.dependencies.push_back({condition, job.id});
        job.tasks.for_each(
            [&](TaskId task) { rules.dependencies.push_back({condition, job.id, task}); });
    }
}

}  // namespace rmgr
