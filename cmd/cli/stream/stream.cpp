#include "cmd/cli/stream/stream.hpp"

#include <fmt/core.h>

#include <memory>
#include <unordered_map>

#include "cmd/api/job/arrays.hpp"
#include "cmd/api/job/command.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/job/job_lines.hpp"
#include "cmd/cli/stream/batches.hpp"
#include "cmd/cli/stream/line_reader.hpp"
#include "cmd/cli/submit/dry_run.hpp"
#include "cmd/cli/submit/job_files.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/submission.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholder_checks.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t most_remembered_bytes = 4 * mib;

void check_flags(const Arguments& flags, const JobOptions& defaults) {
    if (!flags.operands.empty() || flags.has("shell")) {
        throw Error{ErrorKind::usage, "--stream takes its commands from standard input",
                    "write it like 'rmgr submit --stream < jobs.jsonl'"};
    }
    if (defaults.rows) {
        throw Error{ErrorKind::usage, "--stream cannot be combined with --each or --table",
                    "submit that array separately"};
    }
    JobSpec one = defaults.spec;
    one.cwd = working_directory_for(defaults);
    check_logs_of_jobs_differ(one, {is_shareable});
}

// Caches checked jobs. Checking takes system calls, which a line like an earlier one can skip.
class TemplateCache {
public:
    explicit TemplateCache(JobMaker& maker) : maker_(&maker) {}

    const std::shared_ptr<const JobTemplate>& of(const JobLine& line) {
        key_ = line.shell ? "s" : "c";
        const std::size_t last = line.shell ? 0 : script_word_of(line.command).index;
        for (const std::string& word : std::span{line.command}.first(last + 1)) add_to_key(word);
        for (const auto& [name, values] : line.options.options) {
            key_ += name;
            for (const std::string& value : values) add_to_key(value);
        }
        std::shared_ptr<const JobTemplate>* known = nullptr;
        if (const auto found = templates_.find(key_); found != templates_.end())
            known = &found->second;
        // A time such as `10m` counts from when its line is read.
        if (known != nullptr && !line.options.has("begin")) return *known;

        Draft draft = maker_->make(line.command, line.shell, line.options);
        auto kind = std::make_shared<JobTemplate>(
            JobTemplate{std::move(draft.options), std::move(draft.script)});
        has_scripts_ = has_scripts_ || kind->script;
        kind->program = std::exchange(kind->options.spec.command, {}).front();
        kind->bytes =
            to_json(kind->options.spec).size() + join(kind->options.variables, "\",\"").size();
        bytes_ += kind->bytes + key_.size() + (kind->script ? kind->script->text.size() : 0);
        if (bytes_ > most_remembered_bytes) {
            templates_.clear();
            bytes_ = 0;
        }
        return templates_[key_] = std::move(kind);
    }

    // A script may have been edited before the next lines were written.
    void forget_scripts() {
        if (!std::exchange(has_scripts_, false)) return;
        maker_->forget_programs();
        templates_.clear();
        bytes_ = 0;
    }

private:
    void add_to_key(std::string_view text) {
        ((key_ += std::to_string(text.size())) += ':') += text;
    }

    JobMaker* maker_;
    std::string key_;
    std::unordered_map<std::string, std::shared_ptr<const JobTemplate>> templates_;
    std::size_t bytes_ = 0;
    bool has_scripts_ = false;
};

void add_line(std::string_view text, std::int64_t number, TemplateCache& templates,
              Batches& batches) {
    JobLine line;
    const std::shared_ptr<const JobTemplate>* kind = nullptr;
    try {
        line = parse_job_line(text);
        kind = &templates.of(line);
        // A template was checked only with the arguments of its first line.
        if (will_be_array((*kind)->options.spec)) {
            JobSpec spec = (*kind)->options.spec;
            spec.command = std::move(line.command);
            check_command_placeholders(spec);
            line.command = std::move(spec.command);
        }
    } catch (const Error& error) {
        batches.refuse(number, error.line());
        return;
    }
    line.command.front() = (*kind)->program;
    batches.add(number, *kind, {.command = std::move(line.command), .name = std::move(line.name)},
                text.size());
}

Streamed submit_lines(Client& client, JobMaker& maker, bool json) {
    LineReader lines;
    TemplateCache templates{maker};
    Batches batches{client, maker.defaults(), json};
    while (!lines.closed() && !batches.given_up()) {
        lines.fill();
        templates.forget_scripts();
        while (const auto text = lines.next()) add_line(*text, lines.number(), templates, batches);
        if (!lines.closed()) batches.await_input();
    }
    batches.finish();
    if (!lines.closed()) note(fmt::format("nothing was read after line {}", lines.number()));
    return {batches.ids(), batches.refused_any()};
}

void preview_line(Client& client, JobMaker& maker, std::string_view text, JsonList* list) {
    JobLine line = parse_job_line(text);
    if (line.name) line.options.options["name"] = {*line.name};
    PreparedJob submission = make_submission(
        maker.make(std::move(line.command), line.shell, line.options), client.instance());
    const JobRecord job = preview(client, submission);
    if (list != nullptr) {
        list_tasks(submission, job, *list);
        return;
    }
    print_commands(submission, Screen::of_stdout());
    if (job.detail) note(printable(*job.detail));
}

Streamed preview_lines(Client& client, JobMaker& maker, bool json) {
    Streamed streamed;
    JsonList list;
    for (LineReader lines; !lines.closed();) {
        lines.fill();
        while (const auto text = lines.next()) {
            try {
                preview_line(client, maker, *text, json ? &list : nullptr);
            } catch (const Error& error) {
                if (error.kind() == ErrorKind::unreachable) throw;
                note(fmt::format("line {}: {}", lines.number(), printable(error.line())));
                streamed.refused_any = true;
            }
        }
    }
    if (json) list.finish();
    return streamed;
}

}  // namespace

Streamed submit_stream(Client& client, const Arguments& flags) {
    JobMaker maker{flags, Purpose::submit};
    check_flags(flags, maker.defaults());
    return (flags.has("dry-run") ? preview_lines : submit_lines)(client, maker, flags.has("json"));
}

}  // namespace rmgr::cli
