#include "cmd/cli/submit/submission.hpp"

#include <fmt/core.h>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/job/arrays.hpp"
#include "cmd/api/job/command.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/job/lost_values.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/submit/directives.hpp"
#include "cmd/cli/submit/job_files.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/parent_rows.hpp"
#include "cmd/cli/submit/redirections.hpp"
#include "cmd/cli/submit/script_copy.hpp"
#include "core/base/text.hpp"
#include "core/launch/given_variables.hpp"
#include "core/launch/script_in_line.hpp"
#include "core/placeholders/pairing.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholder_checks.hpp"
#include "core/placeholders/placeholders.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t most_remembered_programs = 4096;
constexpr std::size_t row_message_bytes = 256 * kib;

// A placeholder names another program in each task, and an earlier job may be about to build one.
bool is_known_only_later(const std::string& word, const JobOptions& options,
                         const std::string& cwd) {
    if ((options.rows || will_be_array(options.spec)) && word.find('{') != std::string::npos) {
        return true;
    }
    if (options.spec.rules.dependencies.empty() || word.find('/') == std::string::npos ||
        path_exists(absolute_path(word, cwd))) {
        return false;
    }
    note(fmt::format("{} does not exist yet; an earlier job must make it", in_quotes(word)));
    return true;
}

// A script's directives are written for `submit`, and `run` cannot follow all of them.
void fit_to_foreground(JobOptions& options) {
    if (options.rows || will_be_array(options.spec)) {
        throw Error{ErrorKind::usage, "the script's #RM lines make it an array",
                    "use 'rmgr submit --wait'"};
    }
    options.hold = false;
    options.spec.rules.retries = 0;
}

// Only a script that is the command itself has its directives read.
void note_unread_directives(const ScriptCopy& script, const JobSpec& job) {
    const auto marker = script.word > 0 ? first_directive_marker(script.text) : std::nullopt;
    if (!marker) return;
    const auto words = job.shell ? main_command_of(job.command.back()).words : job.command;
    const std::string& word = words.at(script_word_of(words).index);
    note(
        fmt::format("the {} lines of {} are ignored, because the command is {}; to use them, write "
                    "'rmgr submit {}'",
                    *marker, printable(word), printable(job.command.front()),
                    printable(word.find('/') == std::string::npos ? "./" + word : word)));
}

// Returns false if the connection was lost.
bool send_rows(Client& client, const std::string& token, const TaskRows& rows) {
    message::Rows part{.token = token};
    for (std::string_view rest = rows.values; !rest.empty();
         part.first += std::exchange(part.count, 0)) {
        const std::string_view start = rest;
        for (; !rest.empty() && start.size() - rest.size() < row_message_bytes; ++part.count) {
            rows.take_row(rest);
        }
        if (!client.await(client.send(part, start.substr(0, start.size() - rest.size()))))
            return false;
    }
    return true;
}

}  // namespace

JobMaker::JobMaker(const Arguments& flags, Purpose purpose) : flags_(&flags), purpose_(purpose) {
    defaults_.apply(flags);
}

const JobMaker::Script* JobMaker::look_up(const std::string& word, const JobOptions& options,
                                          const std::string& cwd) {
    const std::vector<std::string> path = search_path_for(options);
    std::vector<std::string> key{path.empty() ? "" : path.front(), cwd, word};
    if (const auto known = scripts_.find(key); known != scripts_.end()) return &known->second;
    if (is_known_only_later(word, options, cwd)) return nullptr;
    if (!options.spec.rules.dependencies.empty() && parse_integer(word) &&
        !find_executable(word, cwd, path)) {
        throw Error{ErrorKind::not_found, fmt::format("{} is not a command", in_quotes(word)),
                    "to wait for several jobs, join their ids with commas, as in --after 12,13"};
    }

    Script script{.program = find_program(word, cwd, path)};
    if (Program& program = script.program; !program.script.empty()) {
        script.is_text = true;
        JobOptions tried;  // A bad value is then reported with its line number.
        const auto take = [&](const Arguments& line) {
            tried.apply(line);
            script.directives.push_back(line);
        };
        for (const auto& warning :
             read_directives(program.script, program.word, job_options(), take)) {
            note(warning);
        }
        program.script.resize(std::min(program.script.find('\n'), program.script.size()));
        program.script.shrink_to_fit();
    }
    if (scripts_.size() == most_remembered_programs) scripts_.clear();
    return &scripts_.emplace(std::move(key), std::move(script)).first->second;
}

Draft JobMaker::make(std::vector<std::string> command, bool shell, const Arguments& own) {
    JobOptions options = defaults_;
    options.apply(own);
    std::string cwd = working_directory_for(options);
    const Script* script = shell ? nullptr : look_up(command.front(), options, cwd);
    if (script != nullptr) command.front() = script->program.word;
    if (script != nullptr && !script->directives.empty()) {
        const auto first_path = search_path_for(std::exchange(options, {}));
        for (const Arguments& directive : script->directives) options.apply(directive);
        options.apply(*flags_);
        options.apply(own);
        // The script that gave the directives must still be the one that runs.
        const std::string first_cwd = std::exchange(cwd, working_directory_for(options));
        if (cwd != first_cwd || search_path_for(options) != first_path) {
            command.front() = script->program.path;
        }
    }
    if (script != nullptr) check_interpreter(script->program, cwd, search_path_for(options));
    if (purpose_ == Purpose::run) fit_to_foreground(options);

    JobSpec& job = options.spec;
    set_command(job, std::move(command), shell, std::move(cwd));
    const bool named = !job.name.empty();
    complete(job);
    TaskRows rows = make_array(job, options.rows);
    // A stream's jobs have no rows. Their commands come from a program, so typos are unlikely.
    const bool is_stream = flags_->has("stream");
    const bool pairs = needs_pairing(job) && !is_stream;
    if (may_use_parents_rows(job) && !is_stream) {
        Client client{chosen_instance(*flags_)};
        rows = take_parents_rows(job, client).value_or(TaskRows{});
    }
    check_no_value_is_lost(options, rows, [&] { return environment_for(options); });
    if (!is_stream || will_be_array(job)) check_command_placeholders(job);
    check_file_placeholders(job);
    if (purpose_ == Purpose::submit && !is_stream) {
        if (const auto path = redirected_input(options)) job.input = literal_path(*path, job);
    }
    // The broker lets jobs share a log that they append to, and it cannot see that one is a FIFO.
    job.appends = job.output && !job.error && is_shareable(absolute_path(*job.output, job.cwd));
    if (pairs) {
        Client client{chosen_instance(*flags_)};
        pair_with_parents(job, rows, client);
    }
    check_logs_differ(job, rows, {is_shareable});
    check_input_and_logs(job, script != nullptr ? script->program.path : "",
                         TaskValues{job, rows}.at(1));
    for (const std::string& warning : placeholder_warnings(job, rows)) note(warning);
    if (shell && is_list(job.parameters) && trim(job.command.back()) == "{}" &&
        TaskValues{job, rows}.at(1).front().find(' ') != std::string::npos)
        note(
            "{} is one word, even if its line has spaces; to run each line as a command, write "
            "--shell 'eval {}'");
    if (!named) job.name.clear();
    const bool runs_binary =
        script != nullptr && !script->is_text && script_word_of(job.command).index == 0;
    auto copy = runs_binary ? std::nullopt : copy_script(job, search_path_for(options));
    if (copy) note_unread_directives(*copy, job);
    return {std::move(options), std::move(rows), std::move(copy)};
}

PreparedJob make_submission(Draft draft, const Instance& instance) {
    Context context = context_for(draft.options);
    JobSpec& job = draft.options.spec;
    complete(job);
    return {
        {.token = new_token(),
         .job = std::move(job),
         .context = std::move(context),
         .hold = draft.options.hold,
         .submitted_by = enclosing_job(instance),
         .log_folder = own_log_folder(instance),
         .script = std::move(draft.script),
         .given_variables = records_of_variables(draft.options.variables, random_hex(salt_bytes)),
         .clean_environment = draft.options.clean_environment},
        std::move(draft.rows)};
}

PreparedJob make_submission(const Arguments& arguments, Purpose purpose, const Instance& instance) {
    check_no_descriptor_in(arguments.operands);
    JobMaker maker{arguments, purpose};
    return make_submission(maker.make(command_of(arguments), arguments.has("shell")), instance);
}

message::Submitted send(Client& client, const PreparedJob& submission) {
    for (;; client.reconnect()) {
        const message::Submit& request = submission.request;
        if (!request.dry_run && !send_rows(client, request.token, submission.rows)) continue;
        if (const auto reply = client.await(client.send(request)))
            return reply->as<message::Submitted>();
    }
}

}  // namespace rmgr::cli
