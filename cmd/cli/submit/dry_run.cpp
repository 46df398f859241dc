#include "cmd/cli/submit/dry_run.hpp"

#include <fmt/core.h>

#include "cmd/cli/jobs/job_card.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/unenforced.hpp"
#include "core/base/text.hpp"
#include "core/messages/submitting.hpp"
#include "core/placeholders/command_expansion.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr::cli {
namespace {

constexpr std::int64_t shown_at_each_end = 5;
constexpr std::size_t output_chunk = 64 * kib;

std::string command_line(const JobSpec& spec, TaskId task, const std::vector<std::string>& values) {
    JobRecord job;
    expand_command(spec, task, values, job.command, job.variables);
    std::string line = command_text(job);
    if (spec.input) {
        line += " < " + shell_word(expand_file(*spec.input, FileUse::input, spec, std::nullopt,
                                               task, values));
    }
    return line;
}

// `{id}` stays in the name, because the job has no id yet.
std::optional<std::string> log_of(const std::optional<std::string>& pattern, const JobSpec& spec,
                                  TaskId task, const std::vector<std::string>& values) {
    if (!pattern) return std::nullopt;
    return expand_file(*pattern, FileUse::log, spec, std::nullopt, task, values);
}

}  // namespace

JobRecord preview(Client& client, PreparedJob& submission) {
    submission.request.dry_run = true;
    const message::Submitted reply = send(client, submission);
    for (const std::string& warning : reply.warnings) note(printable(warning));
    if (!reply.preview) throw Error{ErrorKind::protocol, "the broker did not describe the job"};
    submission.request.job.array = reply.preview->array;
    return *reply.preview;
}

void list_tasks(const PreparedJob& submission, const JobRecord& whole, JsonList& list) {
    const JobSpec& spec = submission.request.job;
    if (!spec.array) {
        list.print_page(std::vector{whole});
        return;
    }
    const Numbering numbering = spec.numbering();
    TaskValues all_values{spec, submission.rows};
    std::vector<JobRecord> page;
    for (Position position = 1; position <= numbering.size(); ++position) {
        const TaskId number = numbering.number_at(position);
        const std::vector<std::string> values = all_values.at(position);
        JobRecord& task = page.emplace_back(whole);
        task.task = number;
        task.tasks = {.total = 1};
        task.tasks[task.state] = 1;
        task.output = log_of(spec.output, spec, number, values);
        task.error = spec.error ? log_of(spec.error, spec, number, values) : task.output;
        expand_command(spec, number, values, task.command, task.variables);
        task.values = named_values(spec, values);
        task.tags = tags_of(spec, values);
        for (const auto& [tasks, request] : submission.request.own_requests) {
            if (tasks.contains(position)) task.request = request;
        }
        if (std::ssize(page) == message::page_size) list.print_page(std::exchange(page, {}));
    }
    list.print_page(page);
}

void print_commands(const PreparedJob& submission, const Screen& screen) {
    const JobSpec& spec = submission.request.job;
    const Numbering numbering = spec.numbering();
    const std::size_t width = std::to_string(numbering.number_at(numbering.size())).size();
    const std::int64_t left_out = screen.width ? numbering.size() - 2 * shown_at_each_end : 0;
    TaskValues values{spec, submission.rows};
    std::string text;
    for (Position position = 1; position <= numbering.size(); ++position) {
        if (left_out > 1 && position == shown_at_each_end + 1) {
            text += screen.paint(fmt::format("... {} more; add | less to see them all", left_out),
                                 Colour::dim) +
                    '\n';
            position += left_out;
        }
        const TaskId task = numbering.number_at(position);
        if (spec.array) text += fmt::format("{:>{}}  ", task, width);
        text += command_line(spec, task, values.at(position)) + '\n';
        if (text.size() >= output_chunk) print(std::exchange(text, {}));
    }
    print(text);
}

void describe(Client& client, PreparedJob submission, bool json) {
    const JobRecord job = preview(client, submission);
    if (json) {
        JsonList list;
        list_tasks(submission, job, list);
        list.finish();
        return;
    }
    const Screen screen = Screen::of_stdout();
    print(job_card(job, screen, unenforced_limits(client, job)));
    if (job.array) {
        print("\n");
        print_commands(submission, screen);
    }
}

}  // namespace rmgr::cli
