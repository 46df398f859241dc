#include "cmd/cli/jobs/failures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/log_file.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr off_t tail_bytes = 4 * kib;
constexpr std::ptrdiff_t tail_lines = 10;
constexpr std::ptrdiff_t lines_per_group = 5;
constexpr std::size_t ids_per_group = 5;
constexpr std::size_t most_groups = 5;
constexpr std::int64_t most_examined = 500;

void keep_last(std::vector<std::string>& lines, std::ptrdiff_t count) {
    lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), count));
}

// Error lines that differ only in numbers, quotes or the task's values have the same cause.
std::string error_pattern(std::string line, const JobRecord& job) {
    for (const std::string& entry : job.values) {
        const std::string value = printable(entry.substr(entry.find('=') + 1));
        // A shorter value could also be an ordinary part of the message.
        const std::size_t found = value.size() > 2 ? line.find(value) : std::string::npos;
        if (found != std::string::npos) line.erase(found, value.size());
    }
    std::erase_if(line, [](char byte) {
        return (byte >= '0' && byte <= '9') || byte == '\'' || byte == '"';
    });
    return line;
}

}  // namespace

std::vector<std::string> last_error_lines(const JobRecord& job) {
    std::string tail = job.error_tail.value_or("");
    // After a failed launch, the file can only hold an earlier job's output.
    if (job.error && job.reason != Reason::launch) {
        const bool is_default = job.default_log && job.error == job.output;
        const LogFile log{*job.error, is_default};
        if (!is_default && job.ended_at && log.changed_after(*job.ended_at)) {
            throw Error{ErrorKind::refused, fmt::format("{} was changed after the job had ended",
                                                        printable(log.path()))};
        }
        tail = log.last_bytes(tail_bytes);
    }
    std::vector<std::string> lines;
    for (std::string_view line : split(tail, '\n')) {
        line = line.substr(0, line.find_last_not_of("\r \t") + 1);
        line.remove_prefix(line.rfind('\r') +
                           1);  // This drops the earlier states of a progress bar.
        std::string text{line};
        std::ranges::replace(text, '\t', ' ');
        if (!text.empty()) lines.push_back(printable(text));
    }
    keep_last(lines, tail_lines);
    return lines;
}

std::string Failures::Group::text() const {
    std::string text = outcome_line(first);
    if (!error_lines.empty()) text += "\n    " + join(error_lines, "\n    ");
    if (ids.size() == 1) return text;
    return fmt::format("{}\n  same error in {}", text,
                       some_of(std::span{ids}.subspan(1), ids_per_group));
}

void Failures::gather(Client& client, Selector select) {
    select.states = {JobState::failed};
    for_each_record(client, {.select = std::move(select), .tasks = true}, most_examined - examined_,
                    [&](JobRecord& job) { add(std::move(job)); });
}

bool Failures::is_full() const {
    return examined_ == most_examined;
}

void Failures::add(JobRecord job) {
    ++examined_;
    std::vector<std::string> lines;
    try {
        lines = last_error_lines(job);
    } catch (const Error&) {
        lines.clear();  // `rmgr show` explains why the log cannot be read.
    }
    keep_last(lines, lines_per_group);
    std::string key = short_reason(job) + ' ' +
                      error_pattern(lines.empty() ? job.detail.value_or("") : lines.back(), job);
    std::string id = id_text(job);
    auto group = std::ranges::find(groups_, key, &Group::key);
    if (group == groups_.end()) {
        if (groups_.size() == most_groups) return;
        group = groups_.insert(group, {std::move(key), std::move(job), std::move(lines), {}});
    }
    group->ids.push_back(std::move(id));
    ++grouped_;
}

}  // namespace rmgr::cli
