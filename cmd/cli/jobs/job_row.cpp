#include "cmd/cli/jobs/job_row.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/job_text.hpp"
#include "core/base/text.hpp"
#include "core/shell/shell_line.hpp"

namespace rmgr::cli {

std::string note_of(const JobRecord& job) {
    if (job.is_whole_array()) {
        return counts_text(job.tasks) + (job.detail ? "; " + printable(*job.detail) : "");
    }
    if (job.reason) return short_reason(job);
    return job.detail ? printable(*job.detail) : "";
}

std::string short_command_text(const JobRecord& job) {
    const std::span command{job.command};
    const auto index = job.redacted ? std::nullopt : shell_line_index(command);
    // In `docker run IMAGE sh -c LINE`, the words before the shell matter.
    if (!index || !command.front().ends_with("sh") || shell_line_index(command.subspan(1)))
        return command_text(job);
    std::string line = command[*index];
    // A task's values reach its line in variables.
    for (const std::string_view entry : job.variables) {
        const std::size_t equals = entry.find('=');
        const std::string reference = fmt::format("${{{}}}", entry.substr(0, equals));
        const std::string value = shell_word(entry.substr(equals + 1));
        for (const std::string& form : {'"' + reference + '"', reference}) {
            for (std::size_t at = line.find(form); at != std::string::npos;
                 at = line.find(form, at + value.size()))
                line.replace(at, form.size(), value);
        }
    }
    // The word after the line is only the shell's $0.
    const std::string arguments = shell_line(command.subspan(std::min(*index + 2, command.size())));
    return printable(trim(line)) + (arguments.empty() ? "" : ' ' + arguments);
}

std::string time_and_limit(const JobRecord& job, std::optional<Duration> time) {
    const bool limited = job.limits.time && !job.is_whole_array();
    return duration_text(time) + (limited ? '/' + duration_text(job.limits.time) : "");
}

std::string nodes_text(const JobRecord& job) {
    if (job.nodes.empty()) return "-";
    return printable(job.nodes.front()) +
           (job.nodes.size() > 1 ? '+' + std::to_string(job.nodes.size() - 1) : "");
}

}  // namespace rmgr::cli
