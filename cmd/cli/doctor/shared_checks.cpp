#include "cmd/cli/doctor/shared_checks.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/instance/system_options.hpp"
#include "cmd/client/service.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr::cli {
namespace {

struct stat status_of(const std::string& path) {
    struct stat status{};
    ::stat(path.c_str(), &status);
    return status;
}

// Records each problem that one check finds, or a single success if it finds none.
class Check {
public:
    Check(Findings& findings, std::string name) : findings_(&findings), name_(std::move(name)) {}

    void require(bool holds, Verdict verdict, std::string problem, std::string remedy) {
        if (!holds) findings_->push_back({name_, verdict, std::move(problem), std::move(remedy)});
    }
    void finish(std::string detail) const {
        // The broker may have reported a problem under the same name.
        if (std::ranges::count(*findings_, name_, &Finding::check) == 0)
            findings_->push_back({name_, Verdict::ok, std::move(detail)});
    }

private:
    Findings* findings_;
    std::string name_;
};

void check_permissions(Check check, const Instance& instance, const launcher::Account& service) {
    const auto expect = [&](const std::string& folder, mode_t mode) {
        const struct stat status = status_of(folder);
        check.require(
            status.st_uid == service.uid && (status.st_mode & ALLPERMS) == mode, Verdict::fault,
            fmt::format("{} should belong to {}, and have mode {:o}", folder, service.name, mode),
            fmt::format("run: install -d -o {} -m {:o} {}", shell_word(service.name), mode,
                        shell_word(folder)));
    };
    expect(instance.state, 0700);
    check.require(owner_of_file(instance.database()).value_or(service.uid) == service.uid,
                  Verdict::fault, fmt::format("the database does not belong to {}", service.name),
                  fmt::format("run: chown {} {}*", shell_word(service.name),
                              shell_word(instance.database())));
    check.require(
        !SystemOptions{}.allowed(0).includes(service), Verdict::warning,
        fmt::format("the service user {} is an ordinary account, and can act as every other user",
                    service.name),
        "let 'rmgr setup system' create an account that nobody can log in to");
    expect(parent_of(instance.socket), 0755);
    for (std::string folder = parent_of(parent_of(instance.socket)); !folder.empty();
         folder = parent_of(folder)) {
        check.require((status_of(folder).st_mode & S_IXOTH) != 0, Verdict::fault,
                      "not every user can enter " + folder, "run: chmod o+x " + shell_word(folder));
    }
    const auto how = open_to_others(instance.state, service.uid);
    check.require(!how, Verdict::fault, how.value_or(""), "let only root write to it");
    check.finish(fmt::format("only {} can read the state, and every user can reach the socket",
                             service.name));
}

void check_unit(Check check) {
    const std::string text = read_file(unit_path(broker_unit)).value_or("");
    const std::size_t start = std::min(text.find("\nExecStart="), text.size());
    const std::string line = text.substr(std::min(text.find('=', start), text.size() - 1) + 1);
    const std::string program = line.substr(0, line.find(' '));
    const std::string again = "run 'rmgr setup system' again";
    const auto how = open_to_others(program);
    check.require(path_exists(program), Verdict::fault, "its program " + program + " is missing",
                  again);
    check.require(!how, Verdict::fault, "root runs its program, but " + how.value_or(""), again);
    check.require(
        read_file(unit_path(jobs_unit)).value_or("").find("\nDelegate=yes") != std::string::npos,
        Verdict::fault, std::string{jobs_unit} + " delegates no cgroup", again);
    check.require(path_exists(unit_path("multi-user.target.wants/") + broker_unit),
                  Verdict::warning, "it does not start at boot", "run: systemctl enable rmgr");
    check.finish("rmgr.service starts at boot, and rmgr-jobs.service delegates a cgroup");
}

std::set<std::string> names_in(const Config& config, const launcher::Allowed& allowed) {
    std::set<std::string> names(allowed.users.begin(), allowed.users.end());
    for (const std::string& group : allowed.groups) names.insert('@' + group);
    if (config.access.admin_group) names.insert('@' + *config.access.admin_group);
    for (const auto& [name, queue] : config.policies.queues)
        names.insert(queue.users.begin(), queue.users.end());
    for (const auto& [name, account] : config.policies.accounts)
        names.insert(account.users.begin(), account.users.end());
    for (const auto& [name, weight] : config.policies.fair_share.weights) names.insert(name);
    return names;
}

void check_users(Check check, const Config& config, const launcher::Allowed& allowed) {
    const std::string remedy = "correct the name, in the config or in --allow";
    for (const std::string& name : names_in(config, allowed)) {
        if (name.starts_with('@')) {
            // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
            check.require(::getgrnam(&name[1]) != nullptr, Verdict::warning,
                          "there is no group " + in_quotes(name.substr(1)), remedy);
            continue;
        }
        const auto account = launcher::find_account(name.c_str());
        check.require(account.has_value(), Verdict::warning, "there is no user " + in_quotes(name),
                      remedy);
        check.require(!account || allowed.includes(*account), Verdict::warning,
                      name + " is named in the config, but is not allowed to submit jobs",
                      "root can allow that with 'rmgr setup system --allow'");
    }
    const uid_t caller = ::geteuid();
    const auto own = launcher::find_account(user_name_of(caller).c_str());
    check.require(caller == 0 || caller == allowed.service || (own && allowed.includes(*own)),
                  Verdict::warning, "you are not allowed to submit jobs here",
                  "root can allow that with 'rmgr setup system --allow'");
    check.finish("every user and group that is named exists");
}

void check_files(Check check, const Config& config, uid_t service) {
    for (const auto& hook : {config.hooks.prolog, config.hooks.epilog}) {
        if (!hook) continue;
        const struct stat status = status_of(*hook);
        const bool runs =
            S_ISREG(status.st_mode) &&
            (status.st_mode & (status.st_uid == service ? S_IXUSR : S_IXGRP | S_IXOTH)) != 0;
        check.require(runs, Verdict::fault, "the service user cannot run the hook " + *hook,
                      path_exists(*hook) ? "it must be a file, with mode 755"
                                         : "create it; the key takes a path, and no arguments");
        const std::string text = runs ? read_file(*hook).value_or("") : "";
        check.require(!text.starts_with("#!") || !text.substr(0, text.find('\n')).ends_with('\r'),
                      Verdict::fault, *hook + " has Windows line endings",
                      "run: dos2unix " + shell_word(*hook));
    }
    const std::string& tmp = config.limits.tmp_dir;
    check.require((status_of(tmp).st_mode & ALLPERMS) == (S_ISVTX | ACCESSPERMS), Verdict::fault,
                  tmp + " is not a folder in which every user can safely create a TMPDIR",
                  path_exists(tmp) ? "name a new folder, made with 'install -d -m 1777'"
                                   : "run: install -d -m 1777 " + shell_word(tmp));
    for (const DeclaredGpu& gpu : config.resources.gpus) {
        for (const std::string& device : gpu.devices) {
            check.require(
                S_ISCHR(status_of(device).st_mode), Verdict::warning,
                fmt::format("{} is not a device, so every job can use GPU {}", device, gpu.id),
                "correct its path");
        }
    }
    check.finish("the hooks, devices and tmp_dir that the config names are usable");
}

}  // namespace

void add_shared_checks(Findings& findings, const Instance& instance) {
    try {
        SystemOptions options{.user = user_name_of(owner_of_file(instance.state).value_or(0))};
        options = SystemOptions::load(instance).value_or(options);
        const launcher::Account service = options.service_account();
        check_permissions({findings, "permissions"}, instance, service);
        if (is_run_by_systemd(instance)) check_unit({findings, "units"});
        const Config config = load_config(instance);
        check_users({findings, "users"}, config, options.allowed(service.uid));
        check_files({findings, "files"}, config, service.uid);
    } catch (const Error& error) {
        // The config check has already reported a config that cannot be read.
        if (std::ranges::count(findings, error.what(), &Finding::detail) == 0)
            findings.push_back({"service", Verdict::fault, error.what(), error.hint()});
    }
}

}  // namespace rmgr::cli
