// The `config` command.
#include "core/config/config.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/config/editing.hpp"
#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/instance/system_options.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/service.hpp"
#include "core/base/text.hpp"
#include "core/messages/scheduling.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

struct ConfigFile {
    std::string path;
    bool exists = false;
    std::optional<Config>
        config;  // `config path` does not read it, so that it works with a broken file.

    static void fields(auto& self, auto& visit) {
        visit("path", self.path);
        visit("exists", self.exists);
        if (self.config) Config::fields(*self.config, visit);
    }
};

// Returns the message for the user. Without a broker nothing is needed, because the next broker
// reads the file.
std::string reload(const Instance& instance) {
    const std::string path = printable(instance.config);
    Client client{instance, Client::Start::never};
    if (!client.try_connect())
        return path + " is valid; no broker is running, so it applies from the next start";
    if (!is_joined_worker(instance)) {
        for (const std::string& warning : client.call(message::Reload{}).warnings) note(warning);
        return "config reloaded from " + path;
    }
    if (!instance.shared)
        throw Error{ErrorKind::refused, "a worker reads its config only when it starts",
                    "stop it and run 'rmgr worker' again; its jobs continue meanwhile"};
    restart_service(instance);
    return "the worker was restarted with " + path;
}

// A setting that only the broker reads would have no effect on a worker's machine.
void require_setting_of_worker(std::string_view key) {
    const auto covers = [&](std::string_view start) { return key.starts_with(start); };
    if (std::ranges::any_of(
            name_list("resources.", "worker.", "offer.", "hooks.", "limits.tmp_dir"), covers))
        return;
    throw Error{ErrorKind::refused, fmt::format("a worker does not read {}", in_quotes(key)),
                "set it on the broker's machine"};
}

// A typo in a queue's name is valid, but leaves the intended queue unchanged.
void mention_new_queue(std::string_view key, const std::string& text) {
    const std::vector<std::string_view> names = split(key, '.');
    if (names.size() != 3 || names[0] != "queues" || names[1] == "default") return;
    const std::string table = fmt::format("queues.{}", names[1]);
    if (trim(with_setting(text, "", table, std::nullopt)) == trim(text))
        note(fmt::format("this creates a new queue; 'rmgr config unset {}' removes it",
                         printable(table)));
}

// Returns the message for the user. If the broker refuses the new config, the old file is restored.
std::string change_setting(const Instance& instance, std::string_view key,
                           std::optional<std::string_view> value) {
    const bool sets = value.has_value();
    if (sets && is_joined_worker(instance)) require_setting_of_worker(key);
    // The file may be a link into somebody's dotfiles.
    std::error_code unresolved;
    std::filesystem::path path = std::filesystem::canonical(instance.config, unresolved);
    if (unresolved) path = instance.config;
    if (instance.shared && ::access(path.parent_path().c_str(), W_OK) != 0)
        require_root("change the config of a shared instance");
    make_directories(path.parent_path(), instance.shared ? 0755 : 0700);
    const UniqueFd folder{::open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC)};
    // Without the lock, one of two concurrent changes would be lost. A shared instance takes none,
    // because any user could hold it.
    if (!instance.shared) ::flock(folder.get(), LOCK_EX);

    struct stat old{};
    const bool exists = ::stat(path.c_str(), &old) == 0;
    const auto before = exists && S_ISREG(old.st_mode) ? read_file(path) : std::nullopt;
    if (exists && !before) load_config(instance);  // This throws an error that says why.
    const auto write = [&](const std::string& text) {
        if (provide_file(path, text, exists ? old.st_mode & ALLPERMS : 0644) && exists)
            std::ignore = ::lchown(path.c_str(), old.st_uid, old.st_gid);
    };
    const std::string text = before.value_or("");
    const std::string edited = with_setting(text, instance.config, key, value);
    if (!sets && trim(edited) == trim(text))
        return fmt::format("{} is not set in {}, so nothing has changed", in_quotes(key),
                           printable(instance.config));
    if (sets) mention_new_queue(key, text);
    write(edited);
    try {
        return reload(instance);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::unreachable && !is_joined_worker(instance)) write(text);
        throw;
    }
}

constexpr std::string_view no_file = " does not exist, so the defaults apply";

ConfigFile locate_config(const Instance& instance) {
    return {.path = instance.config, .exists = path_exists(instance.config)};
}

ConfigFile read_config(const Instance& instance) {
    ConfigFile file = locate_config(instance);
    file.config = load_config(instance);
    return file;
}

int report_config(const Arguments& arguments, const ConfigFile& file, const std::string& outcome) {
    arguments.has("json") ? print_json(file) : note(outcome);
    return exit_done;
}

int print_config(const Arguments& arguments) {
    const ConfigFile file = read_config(chosen_instance(arguments));
    print(arguments.has("json")
              ? to_json(file) + '\n'
              : fmt::format("# {}{}\n\n{}", printable(file.path), file.exists ? "" : no_file,
                            to_toml(file.config.value())));
    return exit_done;
}

int print_config_path(const Arguments& arguments) {
    const ConfigFile file = locate_config(chosen_instance(arguments));
    print((arguments.has("json") ? to_json(file) : file.path) + '\n');
    return exit_done;
}

int check_config_file(const Arguments& arguments) {
    const ConfigFile file = read_config(chosen_instance(arguments));
    return report_config(arguments, file,
                         printable(file.path).append(file.exists ? " is valid" : no_file));
}

int reload_config(const Arguments& arguments) {
    const Instance instance = chosen_instance(arguments);
    const ConfigFile file = read_config(instance);
    return report_config(arguments, file, reload(instance));
}

int set_or_unset(const Arguments& arguments) {
    const Instance instance = chosen_instance(arguments);
    const std::vector<std::string>& words = arguments.operands;
    const std::string outcome = change_setting(
        instance, words.front(),
        words.size() > 1 ? std::optional<std::string_view>{words.back()} : std::nullopt);
    return report_config(arguments, read_config(instance), outcome);
}

}  // namespace

Command config_command() {
    return {
        .description =
            "Shows or changes the settings in config.toml. The file is optional, because every "
            "setting has a default.\n\n"
            "'config set' and 'config unset' change one setting, keep the comments in the file, "
            "and reload it. KEY has the form TABLE.KEY. VALUE is TOML, but text needs no quotes. "
            "If you edit the file yourself, run 'config reload' afterwards. If the file has an "
            "error, the broker keeps its old settings.",
        .options = {json_option()},
        .subcommands = {{.description = "Print the path of the file, and every setting",
                         .run = print_config},
                        {.name = "set",
                         .operands = "KEY VALUE",
                         .description = "Change a setting",
                         .offer = Offer::config_key,
                         .run = set_or_unset},
                        {.name = "unset",
                         .operands = "KEY",
                         .description = "Return a setting to its default",
                         .offer = Offer::config_key,
                         .run = set_or_unset},
                        {.name = "path",
                         .description = "Print the path of the file",
                         .run = print_config_path},
                        {.name = "check",
                         .description = "Report the first error in the file, and then exit with 1",
                         .run = check_config_file},
                        {.name = "reload",
                         .description = "Apply the file to the running broker",
                         .run = reload_config}},
        .examples = {{"rmgr config", "See every setting"},
                     {"rmgr config set offer.on_mains true", "Run no jobs on battery power"},
                     {"rmgr config set queues.default.max_gpus_per_user 2",
                      "Allow each user two GPUs"},
                     {"rmgr config reload", "Apply an edit of the file"}},
    };
}

}  // namespace rmgr::cli
