#include "cmd/cli/top/log_tail.hpp"

#include <fmt/core.h>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/cli/top/job_order.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::cli::top {
namespace {

constexpr off_t tail_size = 128 * kib;
constexpr std::size_t tab_width = 8;

// Tabs, and the carriage return that may end a line, are layout. All other controls are escaped.
void add_line(std::string& text, std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    std::size_t padding = 0;
    for (const std::string_view field : split(line, '\t')) {
        const std::string shown = printable(field);
        text.append(padding, ' ') += shown;
        padding = tab_width - display_width(shown) % tab_width;
    }
    text += '\n';
}

std::string text_of(std::string_view bytes, const JobRecord& job) {
    std::string text;
    if (std::ssize(bytes) >= tail_size) {
        text = fmt::format("('rmgr logs {}' prints what came before)\n", id_text(job));
        if (const auto end = bytes.find('\n'); end < bytes.size() / 2) bytes.remove_prefix(end + 1);
    }
    if (bytes.ends_with('\n')) bytes.remove_suffix(1);
    for (const std::string_view line : split(bytes, '\n')) add_line(text, line);
    return text;
}

Error nothing_to_show(const std::string& why, std::string hint = {}) {
    return {ErrorKind::refused, why, std::move(hint)};
}

std::string path_of(const JobRecord& job, bool errors) {
    if (job.redacted) throw log_is_private(job);
    // After a failed launch, the file can only hold an earlier job's output.
    if (job.reason == Reason::launch || (has_ended(job.state) && !job.started_at))
        throw nothing_to_show(outcome_line(job));
    if (job.attempts.empty())
        throw nothing_to_show(subject_of(job) + " has not started", "its output will follow");
    const auto& path = errors ? job.attempts.back().error : job.attempts.back().output;
    if (path) return *path;
    throw log_was_not_kept(job);
}

}  // namespace

JobRecord LogTail::choose(Client& client, const JobKey& subject) {
    using enum JobState;
    JobRecord job = fetch_record(client, subject.id, task_.value_or(subject).task);
    if (!job.is_whole_array() || !job.started_at) return job;
    for (const JobState state : {running, failed, succeeded, paused, cancelled}) {
        const std::vector<JobKey> tasks = first_tasks(client, subject.id, {state}, 1);
        if (tasks.empty()) continue;
        task_ = tasks.front();
        return fetch_record(client, subject.id, tasks.front().task);
    }
    return job;
}

const std::string& LogTail::read(const Client& client, const JobRecord& job, bool errors) {
    const std::string path = path_of(job, errors);
    std::string bytes;
    if (job.submitted_on != client.node() && !path_exists(path)) {
        Instance instance = client.instance();
        instance.borrowed = true;  // Connecting must not start a broker that was stopped.
        if (!remote_ || remote_->path() != path)
            remote_.emplace(instance, job.id.value_or(0), path);
        bytes = remote_->last_bytes(tail_size);
    } else {
        bytes = LogFile{path, job.default_log || !has_ended(job.state)}.last_bytes(tail_size);
    }
    if (bytes.empty()) {
        throw nothing_to_show(subject_of(job) + (has_ended(job.state)
                                                     ? " wrote nothing here"
                                                     : " has written nothing yet"));
    }
    if (bytes != bytes_) text_ = text_of(bytes_ = std::move(bytes), job);
    return text_;
}

}  // namespace rmgr::cli::top
