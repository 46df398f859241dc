#include "cmd/cli/jobs/job_csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/job_text.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

bool starts_formula(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
    // Some spreadsheets treat the full-width signs like the plain ones.
    return std::ranges::any_of(name_list("=", "+", "-", "@", "＝", "＋", "－", "＠"),
                               [&](std::string_view sign) { return text.starts_with(sign); });
}

std::string cell(std::int64_t number) {
    return std::to_string(number);
}
std::string cell(double number) {
    return fmt::format("{:.3f}", number);
}
std::string cell(Duration duration) {
    return cell(std::chrono::duration<double>{duration}.count());
}
std::string cell(WallTime time) {
    return format_utc(time);
}
std::string cell(const std::string& text) {
    return csv_text(text);
}
std::string cell(NamedEnum auto value) {
    return std::string{name_of(value)};
}
std::string cell(const std::vector<EfficiencyFlag>& flags) {
    std::vector<std::string> words(flags.size());
    std::ranges::transform(flags, words.begin(), [](EfficiencyFlag flag) { return cell(flag); });
    return join(words, " ");
}
template <class Value>
std::string cell(const std::optional<Value>& value) {
    return value ? cell(*value) : "";
}

void visit_columns(const JobRecord& job, const auto& visit) {
    visit("id", job.id);
    visit("task", job.task);
    visit("name", job.name);
    visit("user", job.user);
    visit("state", job.state);
    visit("reason", job.reason);
    visit("exit_code", job.exit_code);
    visit("signal", job.signal);
    visit("attempt", job.attempt);
    visit("command", command_text(job));
    visit("cwd", job.cwd);
    visit("output", job.output);
    visit("submitted_at", job.submitted_at);
    visit("started_at", job.started_at);
    visit("ended_at", job.ended_at);
    visit("run_s", job.usage.run_time);
    visit("cpu_s", job.usage.cpu);
    visit("peak_memory_bytes", job.usage.peak_memory);
    visit("cpus", job.limits.cpus);
    visit("memory_bytes", job.limits.memory);
    visit("gpus", job.request.gpus);
    visit("time_limit_s", job.limits.time);
    visit("cpu_efficiency", job.efficiency.cpu);
    visit("memory_efficiency", job.efficiency.memory);
    visit("flags", job.efficiency.flags);
    visit("tasks_total", job.tasks.total);
    visit("tasks_succeeded", job.tasks.succeeded);
    visit("tasks_failed", job.tasks.failed);
    visit("tasks_cancelled", job.tasks.cancelled);
    visit("tasks_skipped", job.tasks.skipped);
    visit("nodes", join(job.nodes, " "));
}

}  // namespace

std::string csv_text(std::string_view text) {
    const std::string plain = printable(text);
    std::string field;
    for (std::size_t index = 0; index < plain.size(); ++index) {
        // Where lists are separated by semicolons, a spreadsheet starts a new cell after each.
        const bool starts_cell = index == 0 || plain[index - 1] == ';';
        if (starts_cell && starts_formula(std::string_view{plain}.substr(index))) field += '\'';
        field.append(plain[index] == '"' ? 2 : 1, plain[index]);
    }
    return field.find_first_of(",;\"") == std::string::npos ? field : '"' + field + '"';
}

std::string csv_header() {
    std::vector<std::string> cells;
    visit_columns({}, [&](const char* name, const auto& /*value*/) { cells.emplace_back(name); });
    return join(cells, ",") + "\r\n";
}

std::string csv_row(const JobRecord& job) {
    std::vector<std::string> cells;
    visit_columns(job,
                  [&](const char* /*name*/, const auto& value) { cells.push_back(cell(value)); });
    return join(cells, ",") + "\r\n";
}

}  // namespace rmgr::cli
