#include "cmd/node/pilot/site_scripts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

// Each list script prints `NAME ID STATE DETAIL` for every job, and fails if the site does not
// answer.
constexpr std::string_view slurm_list =
    R"sh(squeue --all --noheader --user "$(id -un)" --format '%j %i %T %r')sh";
constexpr std::string_view condor_list = "condor_q -af JobBatchName ClusterId JobStatus HoldReason";
// Only the XML output of qstat has complete job names.
constexpr std::string_view gridengine_list = R"sh(jobs=$(qstat -u "$(id -un)" -xml)
case $jobs in *'<job_info'*) ;; *) echo "$jobs" >&2; exit 1 ;; esac
printf '%s\n' "$jobs" |
    awk -F '[<>]' '$2 == "JB_job_number" { id = $3 } $2 == "JB_name" { name = $3 }
                   $2 == "state" { print name, id, $3 }' |
    while read -r name id state; do
        why=
        case $state in *E*) why=$(qstat -j "$id" | sed -n 's/^error reason[ 0-9]*: *//p' | head -n 1) ;; esac
        echo "$name $id $state $why"
    done)sh";
constexpr std::string_view ssh_list = R"sh(for file in *.pid; do
    pid=$(cat "$file" 2>/dev/null) || continue
    if grep -qsF "${file%.pid}" "/proc/$pid/cmdline"; then echo "${file%.pid} $pid running"; fi
done)sh";

std::string with_input(std::string_view command, std::string_view mark, std::string_view text) {
    return fmt::format("{0} <<'{1}'\n{2}\n{1}\n", command, mark, text);
}

// A stuck pilot will not start unless somebody acts.
bool is_stuck(SiteKind kind, std::string_view state, std::string_view reason) {
    constexpr auto slurm_reasons = name_list("JobHeldAdmin", "JobHeldUser", "PartitionTimeLimit",
                                             "PartitionConfig", "BadConstraints");
    if (kind == SiteKind::slurm) return std::ranges::count(slurm_reasons, reason) > 0;
    if (kind == SiteKind::gridengine)
        return state.find('E') != std::string_view::npos || state == "hqw";
    // JobStatus 5 is "held"
    return kind == SiteKind::htcondor && state == "5";
}

std::int64_t mebibytes(Bytes size) {
    return (size + mib - 1) / mib;
}

}  // namespace

SiteScripts::SiteScripts(SubmitterRun round, std::string own_program)
    : round_(std::move(round)),
      program_(round_.settings.program.value_or(round_.settings.login ? "rmgr"
                                                                      : std::move(own_program))) {}

std::string SiteScripts::name_of(std::int64_t pilot) const {
    return round_.prefix + std::to_string(pilot);
}

// The braces keep any command from reading the rest of the script as its input.
std::string SiteScripts::wrapped(const std::string& body) const {
    const SiteSettings& site = round_.settings;
    const std::string folder = site.directory
                                   ? shell_word(*site.directory)
                                   : R"sh("${XDG_STATE_HOME:-$HOME/.local/state}/rmgr/pilots")sh";
    return fmt::format("{{\n{0}\nset -e\numask 077\nmkdir -p {1}\ncd {1}\n{2}\n}} </dev/null\n",
                       site.before_commands.value_or(""), folder, body);
}

// No broker is started, because it would be killed when the pilot submitter ends.
std::string SiteScripts::rmgr_command(std::string_view command) const {
    return fmt::format("{}=1 {} {} --instance {}", no_start_variable, shell_word(program_), command,
                       shell_word(round_.settings.instance));
}

std::string SiteScripts::list() const {
    switch (kind()) {
        case SiteKind::slurm: return wrapped(std::string{slurm_list});
        case SiteKind::htcondor: return wrapped(std::string{condor_list});
        case SiteKind::gridengine: return wrapped(std::string{gridengine_list});
        case SiteKind::ssh: return wrapped(std::string{ssh_list});
        case SiteKind::rmgr: break;
    }
    return wrapped(fmt::format(
        "{}\njobs=$({} --csv --name '{}*')\n"
        R"sh(printf '%s\n' "$jobs" | awk -F , '{{ print $3, $1, $5 }}')sh",
        shell_line(std::vector<std::string>{program_, std::string{site_registration_role},
                                            round_.settings.instance, to_json(round_.borrower)}),
        rmgr_command("queue"), round_.prefix));
}

std::vector<message::ListedPilot> SiteScripts::read_list(std::string_view output) const {
    std::vector<message::ListedPilot> pilots;
    for (const std::string_view line : split(output, '\n')) {
        const std::vector<std::string_view> words = words_of(line);
        if (words.size() < 3 || !words[0].starts_with(round_.prefix)) continue;
        const auto id = parse_integer(words[0].substr(round_.prefix.size()));
        if (!id || !parse_integer(words[1])) continue;
        pilots.push_back({*id, std::string{words[1]},
                          is_stuck(kind(), words[2], words.size() > 3 ? words[3] : "")});
        if (words.size() > 3 && words[3] != "undefined" && words[3] != "None")
            pilots.back().detail =
                join(std::vector<std::string>(words.begin() + 3, words.end()), " ");
    }
    return pilots;
}

// HTCondor's machines often share no disk with the submitting one, so they are sent the executable.
bool SiteScripts::sends_program() const {
    return kind() == SiteKind::htcondor && !round_.settings.program && !round_.settings.login;
}

std::string SiteScripts::condor_description(const std::string& name) const {
    const SiteSettings& site = round_.settings;
    std::string text = fmt::format(
        "executable = {0}.sh\noutput = {0}.log\nerror = {0}.err\n"
        "should_transfer_files = IF_NEEDED\nwhen_to_transfer_output = ON_EXIT\n"
        "transfer_output_files = \"\"\nnotification = never\nrequest_cpus = {1}\n",
        name, site.cpus);
    if (site.memory) text += fmt::format("request_memory = {}\n", mebibytes(*site.memory));
    if (site.gpus > 0) text += fmt::format("request_gpus = {}\n", site.gpus);
    if (sends_program()) text += fmt::format("transfer_input_files = {}\n", program_);
    return text + join(site.options, "\n") + "\nbatch_name = " + name + "\nqueue";
}

// The name comes after the user's options so that it overrides them, because we find the pilot by
// it.
std::string SiteScripts::submit_command(const std::string& name) const {
    const SiteSettings& site = round_.settings;
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(site.time).count();
    const auto sized = [&](std::string_view memory, std::string_view gpus) {
        return (site.memory ? fmt::format(" {}{}M", memory, mebibytes(*site.memory)) : "") +
               (site.gpus > 0 ? fmt::format(" {}{}", gpus, site.gpus) : "") + ' ' +
               shell_line(site.options);
    };
    switch (kind()) {
        case SiteKind::slurm:
            return fmt::format(
                "sbatch --no-requeue --nodes=1 --ntasks=1 --cpus-per-task={1} --time=0:{2}{3} "
                "--job-name={0} --output={0}.log --error={0}.log --chdir=. {0}.sh",
                name, site.cpus, seconds, sized("--mem=", "--gres=gpu:"));
        case SiteKind::gridengine:
            return fmt::format(
                "qsub -S /bin/sh -r n -notify -l h_rt={1}{2}{3} -N {0} -cwd -o {0}.log -j y {0}.sh",
                name, seconds,
                site.cpus > 1
                    ? fmt::format(" -pe {} {}", shell_word(site.parallel_environment), site.cpus)
                    : "",
                sized("-l mem_free=", "-l gpu="));
        case SiteKind::htcondor:
            return with_input("condor_submit", "END_OF_DESCRIPTION", condor_description(name));
        case SiteKind::ssh:
            return fmt::format("setsid sh {0}.sh >{0}.log 2>&1 &\necho $! >{0}.pid", name);
        case SiteKind::rmgr: break;
    }
    return fmt::format(R"sh({1} --cpus {2} --time {3}s{4} --name {0} --cwd / )sh"
                       R"sh(--input "$PWD/{0}.sh" --output "$PWD/{0}.log" /bin/sh)sh",
                       name, rmgr_command("submit"), site.cpus, seconds,
                       sized("--mem ", "--gpus "));
}

std::string SiteScripts::submit(std::int64_t pilot, const std::string& order) const {
    const std::string name = name_of(pilot);
    const std::string program =
        sends_program() ? fmt::format(R"sh("$([ -f {0} ] && echo {0} || printf %s {1})")sh",
                                      shell_word(fmt::format("./{}", last_name_of(program_))),
                                      shell_word(program_))
                        : shell_word(program_);
    const std::string script = fmt::format(
        "#!/bin/sh\n{}\n{}", round_.settings.before_pilot.value_or(""),
        with_input(fmt::format("exec {} {} {}", program, pilot_role, name), "END_OF_ORDER", order));
    return wrapped(with_input(fmt::format("cat >{}.sh", name), "END_OF_PILOT", script) +
                   fmt::format("chmod u+x {}.sh\n", name) + submit_command(name));
}

std::string SiteScripts::cancel(std::span<const std::string> batch_ids) const {
    const std::string ids = ' ' + shell_line(batch_ids);
    switch (kind()) {
        case SiteKind::slurm: return wrapped("scancel" + ids);
        case SiteKind::htcondor: return wrapped("condor_rm" + ids);
        case SiteKind::gridengine: return wrapped("qdel" + ids);
        case SiteKind::ssh: return wrapped("kill" + ids);
        case SiteKind::rmgr: break;
    }
    return wrapped(rmgr_command("cancel") + ids);
}

std::string SiteScripts::collect(std::span<const std::int64_t> pilots) const {
    std::string body;
    for (const std::int64_t pilot : pilots) {
        body += fmt::format(
            "cat {0}.log {0}.err 2>/dev/null | tail -n 3 | awk '{{ print \"{0}\", $0 }}'\n"
            "rm -f {0}.sh {0}.log {0}.err {0}.pid || :\n",
            name_of(pilot));
    }
    return wrapped(body);
}

std::string SiteScripts::last_lines_in(std::string_view output, std::int64_t pilot) const {
    const std::string mark = name_of(pilot) + ' ';
    std::vector<std::string> lines;
    for (const std::string_view line : split(output, '\n')) {
        if (line.starts_with(mark)) lines.emplace_back(trim(line.substr(mark.size())));
    }
    return join(lines, "; ");
}

}  // namespace rmgr
