#include "cmd/compat/gridengine/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/options/option_values.hpp"
#include "cmd/api/options/time_values.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/entries.hpp"
#include "cmd/compat/gridengine/dialect.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/placeholders.hpp"
#include "exec/process/self.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::gridengine {
namespace {

std::string home_folder() {
    return variable("HOME").value_or("/");
}

// From `[[host]:]path,...`, returns the path that has no host, or else the first one.
std::string without_host(std::string_view list) {
    std::optional<std::string> first;
    for (const std::string& item : list_items(list)) {
        const std::size_t colon = item.find(':');
        if (colon == 0) return item.substr(1);
        if (colon >= item.find('/')) return item;
        if (!first) first = item.substr(colon + 1);
    }
    return first.value_or("");
}

std::string with_home(const std::string& path) {
    for (const std::string_view start : {"~/", "$HOME/"}) {
        if ((path + '/').starts_with(start)) return home_folder() + path.substr(start.size() - 1);
    }
    return path;
}

std::string pattern_for(std::string_view path, const JobSpec& spec) {
    const auto meanings = std::to_array<std::pair<std::string_view, std::string>>(
        {{"$USER", literal_path(own_user_name(), spec)},
         {"$JOB_ID", "{id}"},
         {"$JOB_NAME", "{name}"},
         {"$HOSTNAME", "{node}"},
         {"$TASK_ID", spec.array ? "{task}" : "undefined"}});
    std::string pattern;
    while (!path.empty()) {
        const auto* const found = std::ranges::find_if(
            meanings, [&](const auto& one) { return path.starts_with(one.first); });
        const std::string_view part =
            found != meanings.end() ? found->first : path.substr(0, path.find('$', 1));
        pattern += found != meanings.end() ? found->second : literal_path(part, spec);
        path.remove_prefix(part.size());
    }
    return pattern;
}

std::string log_for(const std::optional<std::string>& given, char letter, const JobSpec& spec) {
    const std::string path = with_home(without_host(given.value_or("")));
    std::string pattern = pattern_for(path, spec);
    std::error_code unknown;
    if (!path.empty() && !path.ends_with('/') &&
        !std::filesystem::is_directory(
            expand_file(pattern, FileUse::input, spec, std::nullopt, sole_task, {}), unknown))
        return pattern;
    return fmt::format("{}{}{{name}}.{}{{id}}{}", pattern,
                       path.empty() || path.ends_with('/') ? "" : "/", letter,
                       spec.array ? ".{task}" : "");
}

void check_name(const std::string& name) {
    if (!name.empty() && name.find_first_of("0123456789") != 0 &&
        name.find_first_of("/:@\\*?\t") == std::string::npos)
        return;
    throw Error{ErrorKind::usage, in_quotes(name) + " is not a valid object name",
                "it must not start with a digit, or contain any of / : @ \\ * ?"};
}

// Returns a valid -t range in its full form, such as `1-10:1`. Its end need not be a task.
std::string tasks_text(std::string_view range) {
    const Words parts = list_items(range, ':');
    const Words ends = list_items(parts.front(), '-');
    return fmt::format("{}-{}:{}", ends.front(), ends.back(),
                       parts.size() > 1 ? parts.back() : "1");
}

// Parses `[[CC]YY]MMDDhhmm[.SS]`.
WallTime parse_start(const std::string& text) {
    std::string digits = text.substr(0, text.find('.'));
    if (!parse_integer(digits) ||
        (digits.size() != 8 && digits.size() != 10 && digits.size() != 12))
        throw Error{ErrorKind::usage, in_quotes(text) + " is not a date",
                    "write it as [[CC]YY]MMDDhhmm[.SS]"};
    const std::string seconds = text.size() > digits.size() ? text.substr(digits.size() + 1) : "00";
    digits.insert(0, local_time(wall_time(), "%Y").substr(0, 12 - digits.size()));
    return parse_since(
        fmt::format("{}-{}-{}T{}:{}:{}", digits.substr(0, 4), digits.substr(4, 2),
                    digits.substr(6, 2), digits.substr(8, 2), digits.substr(10), seconds),
        wall_time());
}

// As in Grid Engine, a parent that has ended or never existed is ignored.
void add_parents(Translation& job, const GivenOption& given) {
    Client& client = job.target->client();
    for (const std::string& item : list_items(given.value())) {
        std::vector<JobRecord> parents;
        if (const auto id = parse_integer(item.substr(0, item.find('.')))) {
            if (auto found = find_job(client, *id); found && !has_ended(found->state))
                parents.push_back(std::move(*found));
        } else {
            parents = list_jobs(client, {.name = item, .user = own_user_name(), .ended = false});
        }
        for (const JobRecord& parent : parents)
            job.spec().rules.dependencies.push_back({Condition::after_any, parent.id.value()});
    }
    // Our --after-each cannot be used, because it would skip a task whose parent task has failed.
    if (given.name == "hold_jid_ad")
        job.ignore(given.text(), "each task waits for the whole of the other array");
}

void take_environment(Translation& job, const Options& options) {
    job.options.inherited = options.has("V") ? own_environment() : login_environment();
    options.each(
        "v", [&](const GivenOption& given) { export_variables(job, list_items(given.value())); });
    const Words own = environment_for({});
    for (const char* name : {"HOME", "LOGNAME", "PATH", "SHELL", "MAIL", "TZ"}) {
        if (const auto value = find_variable(own, name))
            job.set(fmt::format("SGE_O_{}", name), *value);
    }
    job.set("SGE_O_WORKDIR", working_directory_for({}));
    job.set("SGE_O_HOST", host_name());
}

// Sites differ on whether -S or the #! line wins. This choice agrees with both wherever the script
// could run.
Words interpreter_for(const Script& script, const Options& options) {
    const Words own = interpreter_of(script.text);
    const auto given = options.value("S");
    if (own.empty()) return {given ? without_host(*given) : "/bin/sh"};
    const bool is_shell =
        (own.front().ends_with("/env") ? own.back() : own.front()).ends_with("sh");
    return given && is_shell ? Words{without_host(*given)} : Words{};
}

void take_command(Translation& job, const std::optional<Script>& script, Words command,
                  const Options& options) {
    JobSpec& spec = job.spec();
    if (script && command.front() == "-") command.front() = "STDIN";
    const std::string program =
        command.front().substr(0, script ? std::string::npos : command.front().find(' '));
    spec.name = program.substr(program.rfind('/') + 1, longest_name);
    options.with({"N"}, [&](const GivenOption& given) { check_name(spec.name = given.value()); });
    if (!script && options.is_on("shell", true))
        command = {without_host(options.value("S").value_or("/bin/sh")), "-c", join(command, " ")};
    for (std::string& word : command) word = literal_word(word, spec);
    if (script) {
        job.run_script(*script, std::move(command), interpreter_for(*script, options));
    } else {
        spec.command = std::move(command);
    }
}

void take_rules(Translation& job, const Options& options) {
    Rules& rules = job.spec().rules;
    options.with({"t"}, [&](const GivenOption& given) {
        job.spec().array = parse_tasks(given.value()).text();
    });
    options.with({"tc"}, [&](const GivenOption& given) {
        if (const auto most = parse_number(given.value(), 0, most_tasks);
            most > 0 && job.spec().array)
            rules.max_running = most;
    });
    options.with({"a"},
                 [&](const GivenOption& given) { rules.begin = parse_start(given.value()); });
    options.with({"p"}, [&](const GivenOption& given) {
        rules.priority = parse_number(given.value(), -1023, 1024);
    });
    for (const char* name : {"hold_jid", "hold_jid_ad"})
        options.each(name, [&](const GivenOption& given) { add_parents(job, given); });
    job.options.hold = options.has("h");
    job.spec().own_retries = true;
    rules.retries = most_retries;
    rules.retry_delay = Duration{};
    rules.retry_on = {std::to_string(rerun_code)};
    if (options.is_on("r")) rules.retry_on.emplace_back("lost");
    rules.hold_on = {std::to_string(error_code)};
}

}  // namespace

Numbering parse_tasks(std::string_view text) {
    if (text.find(',') == std::string_view::npos) {
        if (Numbering tasks = Numbering::parse(text); tasks.number_at(1) >= 1) return tasks;
    }
    throw Error{ErrorKind::usage, in_quotes(text) + " is not a range of tasks",
                "give one range that starts at 1 or higher, like 1-100 or 10-50:5"};
}

Translation translate_job(TargetInstance& target, const std::optional<Script>& script,
                          Words command, const Options& options) {
    if (script && trim(script->text).empty())
        throw Error{ErrorKind::usage, "no input read from " + script->name};
    Translation job{target, dialect};
    for (const char* marker : {"#PBS ", "#SBATCH ", "#BSUB "}) {
        if (script && options.value("C") != trim(marker))
            job.ignore_line(*script, marker, "lines of that kind are read by sbatch, not by qsub");
    }
    for (const GivenOption& given : options.all()) {
        if (given.is_ignored || given.is_soft) job.ignore(given.text());
        if (given.name == "b" && !given.place.empty())
            job.ignore(given.text(), "it has an effect only on the command line");
    }
    take_environment(job, options);
    take_rules(job, options);
    translate_size(job, options);
    take_command(job, script, std::move(command), options);
    options.each("q", [&](const GivenOption& given) {
        Words queues = list_items(given.value());
        for (std::string& queue : queues) queue = queue.substr(0, queue.find('@'));
        if (given.is_soft) return;
        job.choose_queue(join(queues, ","), given.text());
        if (given.value().find('@') != std::string::npos)
            job.ignore(given.text(), "only -l h= selects a machine");
    });
    options.with({"P", "A"}, [&](const GivenOption& given) {
        job.choose_account(given.value(), given.text());
    });
    options.with({"ac", "sc"},
                 [&](const GivenOption& given) { job.tag("context", given.value()); });
    // The range is kept as written, because the job's variables show its end and step unchanged.
    options.with({"t"},
                 [&](const GivenOption& given) { job.tag("range", tasks_text(given.value())); });
    job.options.directory = home_folder();
    options.with({"cwd", "wd"}, [&](const GivenOption& given) {
        job.options.directory = given.name == "cwd" ? "." : with_home(given.value());
    });
    job.spec().appends = true;
    job.finish = [output = options.value("o"), error = options.value("e"),
                  input = options.value("i"), joins = options.is_on("j")](JobSpec& whole) {
        if (!whole.output && !whole.error && !joins) whole.error = log_for(error, 'e', whole);
        if (!whole.output) whole.output = log_for(output, 'o', whole);
        if (!whole.input && input)
            whole.input = pattern_for(with_home(without_host(*input)), whole);
    };
    return job;
}

Translation translate_script(TargetInstance& target, const Script& script, const Words& command) {
    return translate_job(target, script, command, Options{}.after(script));
}

}  // namespace rmgr::compat::gridengine
