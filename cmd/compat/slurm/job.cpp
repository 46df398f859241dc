#include "cmd/compat/slurm/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/options/option_values.hpp"
#include "cmd/compat/slurm/dialect.hpp"
#include "cmd/compat/slurm/directives.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/placeholders.hpp"
#include "exec/process/self.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr::compat::slurm {
namespace {

constexpr std::size_t longest_wrap_shown = 4 * kib;

using namespace std::chrono_literals;

constexpr Syntax job_syntax{
    .used =
        "A,account= b,begin= D,chdir= workdir>chdir= comment= C,constraint= cpus-per-gpu= "
        "c,cpus-per-task= d,dependency= e,error= x,exclude= exclusive? export= G,gpus= "
        "gpus-per-node= gpus-per-task= gres= H,hold i,input= J,job-name= L,licenses= mem= "
        "mem-per-cpu= mem-per-gpu= mincpus= nice? w,nodelist= N,nodes= n,ntasks= ntasks-per-gpu= "
        "ntasks-per-node= tasks-per-node>ntasks-per-node= open-mode= o,output= O,overcommit "
        "s,oversubscribe p,partition= Q,quiet signal= test-only t,time= v,verbose ",
    .ignored =
        "acctg-freq= cluster-constraint= M,clusters= contiguous S,core-spec= cores-per-socket= "
        "cpu-freq= deadline= delay-boot= m,distribution= extra= B,extra-node-info= gpu-bind= "
        "gpu-freq= gpus-per-socket= gres-flags= hint= mail-type= mail-user= mcs-label= mem-bind= "
        "network= k,no-kill? ntasks-per-core= ntasks-per-socket= power= prefer= priority= profile= "
        "propagate? q,qos= reboot reservation= sockets-per-node= spread-job switches= thread-spec= "
        "threads-per-core= time-min= tmp= use-min-nodes wckey= ",
    .refused =
        "bb= bbf= container= container-id= container-image= container-mounts= gid= F,nodefile= "
        "tres-per-task= uid= "};

Options with_job_options(const Syntax& own) {
    return Options{{fmt::format("{}{}", job_syntax.used, own.used),
                    fmt::format("{}{}", job_syntax.ignored, own.ignored),
                    fmt::format("{}{}", job_syntax.refused, own.refused)}};
}

void take_signal(Translation& job, const GivenOption& given) {
    std::string_view text = given.value();
    const std::string flags = lower_case(text.substr(0, text.rfind(':') + 1));
    text.remove_prefix(flags.size());
    const std::size_t mark = text.find('@');
    const int number = parse_signal(text.substr(0, mark));
    const Duration before =
        1s * (mark == std::string_view::npos ? 60 : parse_number(text.substr(mark + 1), 0, 65'535));
    Request& request = job.request();
    if (!request.time_limit) {
        job.ignore(given.text(), "the job has no time limit");
        return;
    }
    request.warn_signal = number;
    // The job needs a moment to install its signal handler.
    request.warn_before = std::clamp<Duration>(before, 1s, *request.time_limit - 2s);
    request.warn_reach =
        flags.find('b') != std::string::npos ? SignalReach::first : SignalReach::ranks;
}

void take_environment(Translation& job, const Options& options) {
    Words entries;
    options.with({"export"}, [&](const GivenOption& given) {
        // A comma in quotes is part of a value.
        char quote = 0;
        entries.emplace_back();
        for (const char byte : given.value()) {
            if (byte == quote || (quote == 0 && (byte == '"' || byte == '\''))) {
                quote = static_cast<char>(quote ^ byte);
            } else if (byte == ',' && quote == 0) {
                entries.emplace_back();
            } else {
                entries.back() += byte;
            }
        }
        job.set("SLURM_EXPORT_ENV", given.value());
    });
    const auto take = [&](std::string_view word) {
        return std::erase_if(entries, [&](const std::string& entry) {
                   return lower_case(entry) == word;
               }) > 0;
    };
    Words inherited = entries.empty() || take("all") ? own_environment() : login_environment();
    if (take("nil")) inherited.clear();
    take("none");
    // These variables describe the job that submits this one.
    std::erase_if(inherited, [](std::string_view entry) {
        return std::ranges::any_of(
            name_list("ARRAY_", "JOB", "STEP", "CPUS_", "MEM_PER_", "GPUS", "NTASKS", "NPROCS",
                      "RESTART_COUNT", "OPEN_MODE", "OVERCOMMIT", "EXPORT_ENV"),
            [&](std::string_view start) {
                return entry.starts_with("SLURM_") && entry.substr(6).starts_with(start);
            });
    });
    job.options.inherited = std::move(inherited);
    export_variables(job, entries);
    job.set("SLURM_SUBMIT_DIR", working_directory_for({}));
    job.set("SLURM_SUBMIT_HOST", host_name());
    for (const char* name : {"cpus-per-task", "cpus-per-gpu", "ntasks-per-node", "ntasks-per-gpu",
                             "gpus", "gpus-per-node", "gpus-per-task"}) {
        if (const auto value = options.value(name)) job.set(variable_for(name), *value);
    }
}

void take_array(Translation& job, const GivenOption& given) {
    const std::size_t mark = given.value().find('%');
    std::string ranges = given.value().substr(0, mark);
    std::erase_if(ranges, [](char byte) { return byte == '[' || byte == ']'; });
    job.spec().array = Numbering::parse(ranges).text();
    if (const auto most = mark == std::string::npos
                              ? 0
                              : parse_number(given.value().substr(mark + 1), 0, most_tasks);
        most > 0)
        job.spec().rules.max_running = most;
}

// We have no placeholder for `%b`, so each task gets its last digit as a value.
void add_last_digits(Translation& job) {
    const Numbering tasks = job.spec().numbering();
    job.rows = {.column_names = {"last digit"}, .count = tasks.size()};
    for (Position position = 1; position <= tasks.size(); ++position)
        job.rows.values += fmt::format("{}{}", tasks.number_at(position) % 10, '\0');
    job.spec().parameters = {job.rows.column_names, job.rows.count};
}

}  // namespace

Options sbatch_options() {
    return with_job_options({.used = "a,array= dry-run ignore-pbs json kill-on-invalid-dep= "
                                     "no-requeue parsable requeue W,wait wrap=",
                             .ignored = "batch= get-user-env? wait-all-nodes=",
                             .refused = "export-file="});
}

Options srun_options() {
    return with_job_options(
        {.used = "exact jobid= K,kill-on-bad-exit? l,label overlap pty u,unbuffered",
         .ignored = "accel-bind= cpu-bind= cpu_bind= X,disable-status external-launcher "
                    "I,immediate? mpi= msg-timeout= E,preserve-env quit-on-interrupt resv-ports? "
                    "slurmd-debug= T,threads= W,wait= whole",
         .refused =
             "bcast? epilog= het-group= multi-prog prolog= r,relative= task-epilog= task-prolog="});
}

Translation translate_job(TargetInstance& target, const Options& options) {
    Translation job{target, dialect};
    JobSpec& spec = job.spec();
    for (const GivenOption& given : options.all()) {
        if (given.is_ignored) job.ignore(given.text());
    }
    take_environment(job, options);
    translate_size(job, options);
    spec.name = options.value("job-name").value_or("");
    job.options.directory = options.value("chdir");
    job.options.hold = options.has("hold");
    spec.survives_oom_kill = true;
    spec.appends = lower_case(options.value("open-mode").value_or("")).starts_with('a');
    if (spec.appends) job.set("SLURM_OPEN_MODE", "a");
    options.with({"comment"}, [&](const GivenOption& given) { job.tag("comment", given.value()); });
    options.with({"partition"},
                 [&](const GivenOption& given) { job.choose_queue(given.value(), given.text()); });
    options.with({"account"}, [&](const GivenOption& given) {
        job.choose_account(given.value(), given.text());
    });
    options.with({"time"}, [&](const GivenOption& given) {
        spec.request.time_limit = parse_time_limit(given.value());
    });
    options.with({"signal"}, [&](const GivenOption& given) { take_signal(job, given); });
    options.with({"begin"}, [&](const GivenOption& given) {
        spec.rules.begin = parse_timestamp(given.value(), Day::next);
    });
    options.with({"nice"}, [&](const GivenOption& given) {
        constexpr std::int64_t largest = 2'147'483'645;
        const std::int64_t nice =
            given.value().empty() ? 100 : parse_number(given.value(), -largest, largest);
        spec.rules.priority = std::clamp(-nice, -highest_priority, highest_priority);
    });
    options.with({"array"}, [&](const GivenOption& given) { take_array(job, given); });
    options.with({"requeue", "no-requeue"}, [&](const GivenOption& given) {
        spec.own_retries = true;
        if (given.name == "no-requeue") return;
        spec.rules.retries = most_retries;
        spec.rules.retry_on = {"lost"};
    });
    return job;
}

std::string path_for(std::string_view pattern, const JobSpec& spec) {
    const auto field = [&](char letter, std::size_t width) -> std::optional<std::string> {
        const auto number = [&](std::string_view name) {
            return width == 0 ? fmt::format("{{{}}}", name) : fmt::format("{{{}:{}}}", name, width);
        };
        switch (letter) {
            case 'j':
            case 'J': return number("serial");
            case 'A': return number("id");
            case 'a': return spec.array ? number("task") : "4294967294";
            case 'b': return spec.array ? "{last digit}" : "4";
            case 'r': return number("restarts");
            case 'x': return "{name}";
            case 'N': return "{node}";
            case 'u': return literal_path(own_user_name(), spec);
            case 's': return "batch";
            case 'n':
            case 't': return fmt::format("{:0{}}", 0, width);
            default: return std::nullopt;
        }
    };
    return lower_case(pattern) == "none"
               ? "/dev/null"
               : expand_pattern(pattern, field,
                                [&](std::string_view text) { return literal_path(text, spec); });
}

Options options_for(const Script& script, const Options& command_line) {
    Options options = sbatch_options();
    const bool skips_others = command_line.has("ignore-pbs") || variable("SBATCH_IGNORE_PBS");
    read_directives(script, options, !skips_others);
    if (options.has("ignore-pbs")) read_directives(script, options = sbatch_options(), false);
    const auto take = [&](std::string_view ending, std::string_view option) {
        const std::string name = variable_for(ending, "SBATCH_");
        if (const auto value = variable(name.c_str()))
            options.set(std::string{option}, *value, name);
    };
    for (const char* name :
         {"account",  "constraint",    "cpus-per-gpu",  "error",      "export",
          "gpus",     "gpus-per-node", "gpus-per-task", "gres",       "input",
          "job-name", "mem-per-cpu",   "mem-per-gpu",   "no-requeue", "open-mode",
          "output",   "partition",     "requeue",       "signal",     "wait"})
        take(name, name);
    take("timelimit", "time");
    take("mem-per-node", "mem");
    take("array-inx", "array");
    options.add_all(command_line);
    return options;
}

Translation translate_batch(TargetInstance& target, const Script& script, const Words& command,
                            const Options& options) {
    if (trim(script.text).empty()) throw Error{ErrorKind::usage, "Batch script is empty!"};
    if (interpreter_of(script.text).empty())
        throw Error{ErrorKind::usage, "This does not look like a batch script",
                    "the first line must start with #! followed by the path to an interpreter, for "
                    "instance: #!/bin/sh"};
    Translation job = translate_job(target, options);
    JobSpec& spec = job.spec();
    Words words = command;
    if (words.front() == "-") {
        words.front() = options.has("wrap") ? "wrap" : "sbatch";
    } else {
        words.front() = absolute_path(words.front(), working_directory_for({}));
    }
    if (spec.name.empty())
        spec.name = words.front().substr(words.front().rfind('/') + 1, longest_name);
    options.with({"dependency"},
                 [&](const GivenOption& given) { translate_dependencies(job, given.value()); });
    for (const char* stream : {"output", "error", "input"}) {
        if (spec.array && job.rows.count == 0 &&
            path_for(options.value(stream).value_or(""), spec).find("{last digit}") !=
                std::string::npos)
            add_last_digits(job);
    }
    for (std::string& word : words) word = literal_word(word, spec);
    job.run_script(script, std::move(words));
    if (const auto line = options.value("wrap"))
        job.tag("wrap", line->size() > longest_wrap_shown
                            ? line->substr(0, longest_wrap_shown) + "..."
                            : *line);
    job.ignore_line(script, "#$ -", "lines of that kind are read by qsub, not by sbatch");
    job.ignore_line(script, "#SBATCH ", "it comes after the first command",
                    first_command(script.text));
    job.finish = [output = options.value("output"), error = options.value("error"),
                  input = options.value("input")](JobSpec& whole) {
        whole.serials = whole.array.has_value();
        if (!whole.output)
            whole.output =
                path_for(output.value_or(whole.array ? "slurm-%A_%a.out" : "slurm-%j.out"), whole);
        if (!whole.error && error) whole.error = path_for(*error, whole);
        if (!whole.input && input) whole.input = path_for(*input, whole);
    };
    return job;
}

Translation translate_script(TargetInstance& target, const Script& script, const Words& command) {
    return translate_batch(target, script, command, options_for(script, sbatch_options()));
}

}  // namespace rmgr::compat::slurm
