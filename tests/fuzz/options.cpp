// Any words, as a command line, as `#RM` lines and as each value, are refused or make a job that
// can be expanded. Words are divided by newlines.
#include "cmd/api/job/arrays.hpp"
#include "cmd/api/options/time_values.hpp"
#include "cmd/cli/command_line/parse.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/rm/rules.hpp"
#include "cmd/cli/submit/directives.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "core/placeholders/command_expansion.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholder_checks.hpp"
#include "core/shell/pipelines.hpp"
#include "core/shell/shell_line.hpp"
#include "core/shell/shell_syntax.hpp"
#include "exec/system/signal_names.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace rmgr;
using namespace rmgr::cli;

void read_value(const std::string& text) {
    const WallTime now{std::chrono::sys_days{std::chrono::year{2026} / 3 / 28}};
    is_accepted([&] { parse_begin(text, now); });
    is_accepted([&] { parse_since(text, now); });
    is_accepted([&] { parse_job(text); });
    is_accepted([&] { parse_signal(text); });
    if (Bytes size = 0; is_accepted([&] { size = parse_size(text); }))
        parse_size(format_size(size));
    if (Duration time{}; is_accepted([&] { time = parse_duration(text); }))
        parse_duration(format_duration(time));
    if (Numbering tasks; is_accepted([&] { tasks = Numbering::parse(text); })) {
        require(Numbering::parse(tasks.text()).size() == tasks.size());
        require(tasks.position_of(tasks.number_at(tasks.size())) == tasks.size());
    }
    if (const auto time = parse_utc(text)) require(parse_utc(format_utc(*time)) == time);
    if (const auto set = RangeSet::from_text(text))
        require(RangeSet::from_text(set->text()) == set);
    for (const Brace& brace : scan_shell_line(text).braces) require(text.at(brace.offset) == '{');
    require(with_pipeline_checks(text).size() >= text.size());
    require(printable(shell_word(text)) == shell_word(text));
}

void expand_last_task(JobSpec spec) {
    spec.cwd = "/work";
    const TaskRows rows = make_array(spec, {});
    complete(spec);
    check_command_placeholders(spec);
    check_file_placeholders(spec);
    placeholder_warnings(spec, rows);
    const Position last = spec.numbering().size();
    const TaskId task = spec.numbering().number_at(last);
    const std::vector<std::string> values = task_values(spec, last, {});
    std::vector<std::string> command;
    std::vector<std::string> variables;
    expand_command(spec, task, values, command, variables);
    if (spec.output) expand_file(*spec.output, FileUse::log, spec, 1, task, values);
}

void read_command_line(const std::vector<std::string>& words) {
    Command submit{.operands = "COMMAND", .options = job_options(), .offer = Offer::program};
    submit.options.push_back(shell_option());
    const Arguments arguments = parse_line("submit", submit, words).arguments;
    JobOptions options;
    options.apply(arguments);
    options.spec.command = arguments.operands;
    if (const auto line = arguments.value("shell")) options.spec.command = shell_command(*line);
    options.spec.shell = arguments.has("shell");
    expand_last_task(options.spec);
}

}  // namespace

void fuzz(const std::string& input) {
    static const CommandTable table{{"Jobs", {{"submit"}, {"run"}, {"queue"}, {"logs"}}}};
    if (input.find('\0') == std::string::npos) {  // as no command line can have one
        const std::vector<std::string_view> lines = split(input, '\n');
        const std::vector<std::string> words{lines.begin(), lines.end()};
        read_value(input);
        classify_rm_line(table, {}, words);
        if (input.starts_with('-')) is_accepted([&] { read_command_line(words); });
    }
    static const std::vector<Option> allowed = job_options();
    JobOptions options;
    is_accepted([&] {
        read_directives(input, "job.sh", allowed,
                        [&](const Arguments& one) { options.apply(one); });
    });
}
