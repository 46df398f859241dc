// The `doctor` command.
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cmd/api/config/config_file.hpp"
#include "cmd/broker/storage/watermark_file.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/doctor/shared_checks.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/config/config.hpp"
#include "core/messages/tokens.hpp"
#include "exec/cgroup/setup.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/systemd.hpp"
#include "store/maintenance.hpp"

namespace rmgr::cli {
namespace {

constexpr std::chrono::seconds broker_timeout{5};
constexpr Bytes too_little_space = mib;
constexpr Bytes little_space = 100 * mib;

Finding check_config(const Instance& instance) {
    load_trusted_config(instance, owner_of_file(instance.state).value_or(0));
    return {.detail = path_exists(instance.config) ? instance.config + " is valid"
                                                   : "there is no file, so the defaults apply"};
}

Finding check_permissions(const Instance& instance) {
    const std::string& folder = instance.state;
    struct stat status{};
    if (::stat(folder.c_str(), &status) != 0) {
        if (errno != ENOENT) throw system_failure("cannot reach " + folder);
        if (connect_to_broker(instance))
            throw Error{ErrorKind::refused, folder + " is missing, although its broker is running"};
        return {.detail = folder + " will be created at the first start"};
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid()) {
        throw Error{ErrorKind::refused, folder + " is not a folder that you own",
                    "set RM_HOME to a folder that you own"};
    }
    const std::string chmod = "run: chmod 700 " + shell_word(folder);
    if (::access(folder.c_str(), W_OK | X_OK) != 0) {
        throw system_failure("cannot write to " + folder, errno, chmod);
    }
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) == 0) return {.detail = folder + " is private"};
    // The first start makes the folder private, and until then it holds nothing.
    return {.verdict = path_exists(instance.database()) ? Verdict::fault : Verdict::warning,
            .detail = "other users can enter " + folder,
            .remedy = chmod};
}

bool is_network_file_system(std::uint32_t type) {
    constexpr std::uint32_t lustre = 0x0bd00bd0;
    constexpr std::uint32_t gpfs = 0x47504653;
    constexpr auto types =
        std::to_array<std::uint32_t>({NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
                                      CEPH_SUPER_MAGIC, AFS_FS_MAGIC, V9FS_MAGIC, lustre, gpfs});
    return std::ranges::count(types, type) > 0;
}

Finding check_disk(const Instance& instance) {
    struct statfs disk{};
    for (std::string folder = instance.state; ::statfs(folder.c_str(), &disk) != 0;) {
        if (folder == "/") throw system_failure("cannot find out how much disk space is free");
        folder.resize(std::max<std::size_t>(folder.rfind('/'), 1));
    }
    const Bytes space = static_cast<Bytes>(disk.f_bavail) * disk.f_bsize;
    if (space < little_space) {
        return {.verdict = space < too_little_space ? Verdict::fault : Verdict::warning,
                .detail = fmt::format("only {} is free", format_size(space)),
                .remedy = "free some space; 'rmgr prune' removes old logs"};
    }
    if (is_network_file_system(static_cast<std::uint32_t>(disk.f_type))) {
        return {.verdict = Verdict::warning,
                .detail = "the state is on a network file system, so an outage stalls the queue",
                .remedy = "set XDG_STATE_HOME or RM_HOME to a folder on a local disk"};
    }
    return {.detail = format_size(space) + " is free"};
}

Finding check_stored_jobs(const Instance& instance) {
    if (instance.shared && ::access(instance.state.c_str(), X_OK) != 0)
        return {.detail = "only root can check it"};
    std::optional<ActingAs> service;
    if (instance.shared && ::geteuid() == 0)
        service.emplace(owner_of_file(instance.state).value_or(0));
    if (!path_exists(instance.database())) return {.detail = "there is none yet"};
    check_database(instance.database(), WatermarkFile{instance.broker_lock()}.reached());
    return {.detail = instance.database() + " is intact"};
}

void add_confinement(Findings& findings, Confinement confinement,
                     const std::vector<Limitation>& shortfalls) {
    if (confinement != Confinement::none) {
        findings.push_back(
            {"confinement", Verdict::ok,
             fmt::format("each job gets a cgroup of its own ({})", name_of(confinement))});
    }
    for (const Limitation& shortfall : shortfalls) {
        findings.push_back(
            {shortfall.topic, Verdict::warning, shortfall.problem, shortfall.remedy});
    }
}

void add_expected_confinement(Findings& findings) {
    const std::vector<OwnCgroup> own = own_cgroups();
    // Under systemd the broker gets its own scope, whose rights this process cannot test.
    if (systemd_is_running() && std::ranges::all_of(own, &OwnCgroup::unified)) {
        findings.push_back(
            {"confinement", Verdict::ok,
             "a broker will ask systemd for a cgroup; check again after 'rmgr start'"});
        return;
    }
    const CgroupSetup forecast = predict_cgroups(own);
    add_confinement(findings, forecast.instance.kind, forecast.not_enforced);
}

void add_running_broker(Findings& findings, const message::InstanceStatus& status) {
    Finding broker{
        "broker", Verdict::ok,
        fmt::format("version {} is running (pid {})", status.version, status.broker_pid)};
    if (status.version != version()) {
        broker.verdict = Verdict::warning;
        broker.remedy = fmt::format("this command is version {}; run 'rmgr restart'", version());
    }
    findings.push_back(broker);
    if (status.storage_problem) {
        findings.push_back({"storage", Verdict::fault, *status.storage_problem,
                            "new jobs are accepted again as soon as that is fixed"});
    }
    for (const Limitation& stopped : status.stopped)
        findings.push_back({stopped.topic, Verdict::fault, stopped.problem, stopped.remedy});
    for (const auto& worker : status.workers) {
        if (worker.drain && !worker.drain->reason.empty()) {
            findings.push_back(
                {"drain", Verdict::warning, worker.name + " is drained: " + worker.drain->reason,
                 fmt::format("'rmgr resource undrain {}' puts it back in use", worker.name)});
        }
        if (worker.pid) continue;
        if (worker.remote) {
            findings.push_back({"worker", Verdict::warning, worker.name + " is unreachable",
                                fmt::format("start its worker; if the machine will not return, run "
                                            "'rmgr resource remove {}'",
                                            worker.name)});
            continue;
        }
        findings.push_back({"worker", Verdict::warning, worker.name + " is down",
                            "if it stays down, read broker.log in the state folder"});
    }
    add_confinement(findings, status.confinement, status.not_enforced);
    if (status.service_user && status.not_enforced.empty())
        findings.push_back(
            {"delegation", Verdict::ok, "every cgroup controller that jobs need is available"});
}

void add_broker(Findings& findings, const Instance& instance) {
    Client client{instance, Client::Start::never};
    try {
        if (client.try_connect()) {
            client.require_answer();
            add_running_broker(findings,
                               client.call(message::Status{}, Clock::now() + broker_timeout));
            for (const Limitation& each :
                 client.call(message::CheckPool{}, Clock::now() + broker_timeout).problems)
                findings.push_back({each.topic, Verdict::warning, each.problem, each.remedy});
            return;
        }
        if (instance.shared) {
            findings.push_back({"broker", Verdict::fault, "it is not running",
                                "root starts it with 'rmgr start'"});
            return;
        }
        findings.push_back(
            client.has_crashed()
                ? Finding{"broker", Verdict::warning,
                          "the last broker crashed, or the machine went down",
                          "run 'rmgr start' to continue with the queue"}
                : Finding{"broker", Verdict::ok, "none is running; the first command starts one"});
        add_expected_confinement(findings);
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::refused && client.node()) {
            findings.push_back({"worker", Verdict::ok, error.line()});
            return;
        }
        const bool silent = error.kind() == ErrorKind::timeout;
        findings.push_back({"broker", Verdict::fault, silent ? "it does not answer" : error.what(),
                            silent ? "read " + instance.broker_log() : error.hint()});
    }
}

Findings examine(const Instance& instance) {
    Findings findings;
    const auto add = [&](const std::string& check, Finding (*perform)(const Instance&)) {
        try {
            findings.emplace_back(perform(instance)).check = check;
        } catch (const Error& error) {
            findings.push_back({check, Verdict::fault, error.what(), error.hint()});
        }
    };
    add("config", check_config);
    if (!instance.shared) add("state", check_permissions);
    add("disk", check_disk);
    add("database", check_stored_jobs);
    add_broker(findings, instance);
    if (instance.shared) add_shared_checks(findings, instance);
    return findings;
}

std::string findings_text(const Findings& findings, const Screen& screen) {
    constexpr std::array colours{Colour::green, Colour::yellow, Colour::red};
    std::string text;
    for (const Finding& finding : findings) {
        const std::string verdict = fmt::format("{:7}", name_of(finding.verdict));
        text += fmt::format(
            "{}  {:11}  {}\n",
            screen.paint(verdict, colours.at(static_cast<std::size_t>(finding.verdict))),
            finding.check, printable(finding.detail));
        if (!finding.remedy.empty())
            text += fmt::format("{:22}{}\n", "", printable(finding.remedy));
    }
    return text;
}

int doctor(const Arguments& arguments) {
    const Findings findings = examine(chosen_instance(arguments));
    print(arguments.has("json") ? to_json(findings) + '\n'
                                : findings_text(findings, Screen::of_stdout()));
    const bool is_healthy = std::ranges::count(findings, Verdict::fault, &Finding::verdict) == 0;
    return is_healthy ? exit_done : exit_refused;
}

}  // namespace

Command doctor_command() {
    return {
        .description =
            "Checks the config, the state folder, the disk, the database, the broker's version and "
            "how jobs are confined. It suggests a fix for each problem. It changes nothing, and "
            "starts no broker. On a shared instance it also checks permissions, cgroup delegation, "
            "the hooks, and the users that the config names.\n\n"
            "It exits with 1 if it finds a fault. After only warnings, such as a limit that cannot "
            "be enforced here, it exits with 0.",
        .options = {json_option()},
        .examples = {{"rmgr doctor", "Find out why something does not work"}},
        .run = doctor,
    };
}

}  // namespace rmgr::cli
