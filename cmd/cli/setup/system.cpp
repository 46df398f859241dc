#include "cmd/cli/setup/system.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cmd/api/instance/join_token.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/setup/system_files.hpp"
#include "cmd/cli/setup/system_options.hpp"
#include "cmd/client/client.hpp"
#include "cmd/client/service.hpp"
#include "cmd/client/system_start.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/node/executor/journal.hpp"
#include "core/base/text.hpp"
#include "exec/process/children.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* account_comment = "rmgr service";
constexpr const char* copied_program = "/usr/local/lib/rmgr/rmgr";
constexpr const char* link_to_copy = "/usr/local/bin/rmgr";

// Prints each change as it is made, so that after a failure the user knows what was done.
class Changes {
public:
    bool note_if(bool changed, const std::string& what) {
        if (changed) note(printable(what));
        any_ = any_ || changed;
        return changed;
    }
    void remove(const std::string& path) {
        std::error_code failure;
        const bool removed = fs::remove_all(path, failure) > 0;
        if (failure) throw system_failure("cannot remove " + path, failure.value());
        note_if(removed, "removed " + path);
    }
    [[nodiscard]] bool any() const { return any_; }

private:
    bool any_ = false;
};

void run(const std::vector<std::string>& command) {
    if (run_program(command) == 0) return;
    throw Error{ErrorKind::refused, fmt::format("'{}' failed", shell_line(command)),
                "fix the problem that it reports, and run this command again"};
}

// Root runs the program at every boot, so it must be in a place where only root can write.
std::string provide_program(Changes& changes, bool& replaced) {
    std::string own = fs::read_symlink("/proc/self/exe");
    if (!open_to_others(own) && shell_word(own) == own && own.find('%') == std::string::npos &&
        (own.starts_with("/usr/") || own.starts_with("/opt/"))) {
        return own;
    }
    make_directories(parent_of(copied_program), 0755);
    const bool copied = changes.note_if(
        provide_file(copied_program, read_file("/proc/self/exe").value(), 0755),
        fmt::format("copied {} to {}, where only root can change it", own, copied_program));
    replaced = replaced || copied;
    changes.note_if(::symlink(copied_program, link_to_copy) == 0,
                    fmt::format("linked {} to it", link_to_copy));
    if (std::error_code ignored; fs::read_symlink(link_to_copy, ignored) != copied_program)
        note(fmt::format("{} is a different file, which users will continue to run", link_to_copy));
    return copied_program;
}

std::optional<JoinToken> token_in(const Arguments& arguments, const SystemOptions& options,
                                  const Instance& instance) {
    const auto file = arguments.value("token-file");
    if (!options.join && (file || options.name))
        throw Error{ErrorKind::usage, "--token-file and --name work only with --join",
                    "give the broker's address too"};
    if (options.join && path_exists(instance.database())) {
        throw Error{ErrorKind::refused, "this machine has a queue of its own",
                    "first remove that, with 'rmgr setup system --undo --purge'"};
    }
    if (!options.join) return std::nullopt;
    return file ? JoinToken::read(*file) : JoinToken::load(instance);
}

// A refusal proves the join too: it comes from the broker, if the token is not a trusted one.
void confirm_join(const Instance& instance) {
    try {
        Client{instance, Client::Start::never}.call(message::Status{});
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::refused) {
            note(
                "this machine has joined; to submit from here too, it needs a token created with "
                "--trusted");
            return;
        }
        throw Error{ErrorKind::refused, "the worker has not joined: " + error.line(),
                    "'journalctl -u rmgr' says more"};
    }
    note("this machine has joined");
}

void install(const Arguments& arguments, const Instance& instance, Changes& changes) {
    SystemOptions options =
        system_options_in(arguments, SystemOptions::load(instance).value_or(SystemOptions{}));
    const auto token = token_in(arguments, options, instance);
    if (!launcher::find_account(options.user.c_str()) &&
        owner_of_file(instance.state).value_or(0) == 0) {
        run({"/usr/sbin/useradd", "--system", "--user-group", "--no-create-home", "--home-dir",
             instance.state, "--shell", "/usr/sbin/nologin", "--comment", account_comment,
             options.user});
        changes.note_if(true, "made the service user " + options.user);
    }
    if (const std::string owner = user_name_of(owner_of_file(instance.state).value_or(0));
        owner != "root" && !launcher::find_account(options.user.c_str())) {
        throw Error{ErrorKind::refused, fmt::format("{} belongs to {}", instance.state, owner),
                    "name that user with --user, or first run 'rmgr setup system --undo --purge'"};
    }
    if (SystemOptions{}.allowed(0).includes(options.service_account()))
        note(options.user +
             " is an ordinary account, and whoever logs in to it can act as every user");
    const bool is_new = !path_exists(instance.state);
    for (const std::string& folder : provide_folders(instance, options.service_account()))
        changes.note_if(true,
                        (is_new ? "made the folder " : "made or repaired the folder ") + folder);
    bool outdated = false;
    if (token) {
        const ActingAs service{options.service_account().uid};
        outdated = changes.note_if(token->save(instance), "saved the token in " + instance.state);
    }
    changes.note_if(!path_exists(instance.config) &&
                        provide_file(instance.config, std::string{first_config()}, 0644),
                    "wrote " + instance.config + ", with examples in comments");

    const std::string program = provide_program(changes, outdated);
    const auto write = [&](const std::string& path, const std::string& text) {
        outdated = changes.note_if(provide_file(path, text, 0644), "wrote " + path) || outdated;
    };
    if (path_exists(parent_of(unit_path(broker_unit)))) {
        write(unit_path(broker_unit), broker_unit_text(program, options));
        write(unit_path(jobs_unit), jobs_unit_text(options));
    }
    if (!systemd_is_running()) options.cgroup.reset();
    changes.note_if(options.save(instance), "wrote " + instance.start_options());

    const bool was_running = Client{instance}.try_connect();
    if (!is_run_by_systemd(instance)) {
        if (!was_running)
            note(fmt::format(
                "systemd is not running here, so start rmgr with 'rmgr start', or 'rmgr {} "
                "--system' in the foreground",
                options.join ? "worker" : "broker"));
        if (was_running && changes.any()) note("'rmgr restart' applies this, and disturbs no job");
        return;
    }
    if (outdated) systemctl({"daemon-reload"});
    if (changes.note_if(run_program({"systemctl", "--quiet", "is-enabled", broker_unit}) != 0,
                        "enabled rmgr.service, so it starts at boot"))
        systemctl({"enable", broker_unit});
    if (was_running && !outdated) return;
    systemctl({"restart", broker_unit});
    const std::string role = options.join ? "the worker" : "the broker";
    changes.note_if(
        true, was_running ? "restarted " + role + "; no job was disturbed" : "started " + role);
    if (options.join) confirm_join(instance);
}

void stop_if_idle(const Instance& instance) {
    const Error busy{ErrorKind::refused, "jobs are running on the shared instance",
                     "let them end, or end them with 'rmgr stop --cancel'"};
    if (is_joined_worker(instance)) {
        const auto runs_a_job = [&](const std::string& name) {
            return name.ends_with(".journal") &&
                   std::ranges::any_of(read_journal(instance.spool() + '/' + name)
                                           .value_or(JournalContents{})
                                           .entries,
                                       [](const auto& entry) {
                                           return !entry.result &&
                                                  !is_system_task(entry.accepted.key);
                                       });
        };
        if (connect_to(instance.socket) &&
            std::ranges::any_of(entries_of(instance.spool()), runs_a_job))
            throw Error{busy};
        stop_worker(instance);
    } else if (Client client{instance}; client.try_connect()) {
        const message::InstanceStatus status = client.call(message::Status{});
        if (status.running + status.paused > 0) throw Error{busy};
        client.stop({});
    }
    for (const std::string& name : entries_of(instance.spool())) {
        if (name.ends_with(".socket") && connect_to(instance.spool() + '/' + name))
            throw Error{busy};
    }
}

void uninstall(const Instance& instance, bool purge, Changes& changes) {
    const std::optional<uid_t> service = owner_of_file(instance.state);
    stop_if_idle(instance);
    const bool had_units = is_run_by_systemd(instance);
    if (had_units) {
        systemctl({"disable", "--now", broker_unit});
        if (run_program({"systemctl", "--quiet", "is-active", jobs_unit}) == 0)
            systemctl({"kill", jobs_unit});
    }
    for (const std::string& path :
         {unit_path(broker_unit), unit_path(jobs_unit), instance.start_options(),
          parent_of(instance.socket), parent_of(copied_program)})
        changes.remove(path);
    if (std::error_code ignored; fs::read_symlink(link_to_copy, ignored) == copied_program)
        changes.remove(link_to_copy);
    if (had_units) systemctl({"daemon-reload"});
    if (!purge) {
        if (service)
            note(fmt::format("kept the service user, {} and {}; add --purge to remove them",
                             instance.config, instance.state));
        return;
    }
    changes.remove(instance.state);
    changes.remove(parent_of(instance.config));
    // NOLINTBEGIN(concurrency-mt-unsafe): one thread
    const passwd* account =
        service > 0 ? ::getpwuid(*service) : ::getpwnam(SystemOptions{}.user.c_str());
    // NOLINTEND(concurrency-mt-unsafe)
    if (account == nullptr || std::string_view{account->pw_gecos} != account_comment) return;
    const std::string name = account->pw_name;
    run({"/usr/sbin/userdel", name});
    changes.note_if(true, "removed the service user " + name);
}

}  // namespace

int set_up_system(const Arguments& arguments) {
    if (arguments.value("instance").value_or("system") != "system") {
        throw Error{ErrorKind::usage, "setup system creates only the machine's own shared instance",
                    "for one in a folder, use 'rmgr broker --system --instance DIR'"};
    }
    if (arguments.has("purge") && !arguments.has("undo"))
        throw Error{ErrorKind::usage, "--purge works only with --undo",
                    "give both to remove the queue and its history too"};
    require_root("set up a shared instance");
    Changes changes;
    if (arguments.has("undo")) {
        uninstall(system_instance(), arguments.has("purge"), changes);
    } else {
        install(arguments, system_instance(), changes);
    }
    if (!changes.any()) note("nothing needed to change");
    return exit_done;
}

}  // namespace rmgr::cli
