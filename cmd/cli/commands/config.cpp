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
    std::optional<Config> config;  // not read for `config path`, which must work when it is broken

    static void fields(auto& self, auto& visit) {
        visit("path", self.path);
        visit("exists", self.exists);
        if (self.config) Config::fields(*self.config, visit);
    }
};

std::string action_of(const Arguments& arguments) {
    const std::vector<std::string>& words = arguments.operands;
    if (!words.empty() && (words.front() == "set" || words.front() == "unset")) {
        if (words.size() == (words.front() == "set" ? 3 : 2)) return words.front();
        throw Error{ErrorKind::usage, "config set takes a key and a value, and config unset a key",
                    "write it like 'rmgr config set offer.idle 15m'"};
    }
    const std::string action = join(words, " ");
    if (action.empty() || action == "path" || action == "check" || action == "reload")
        return action;
    throw Error{ErrorKind::usage, fmt::format("config cannot do {}", in_quotes(action)),
                "use 'config', or add set, unset, path, check or reload"};
}

// Returns what to say. With no broker there is nothing to do: the next one reads the file.
std::string reload(const Instance& instance) {
    const std::string path = printable(instance.config);
    Client client{instance, Client::Start::never};
    if (!client.try_connect()) return path + " is valid; no broker runs, and the next will use it";
    if (!is_joined_worker(instance)) {
        for (const std::string& warning : client.call(message::Reload{}).warnings) note(warning);
        return "the broker now goes by " + path;
    }
    if (!instance.shared)
        throw Error{ErrorKind::refused, "a worker reads its config only as it starts",
                    "end it and run 'rmgr worker' again; its jobs are not disturbed"};
    restart_service(instance);
    return "the worker now goes by " + path;
}

// A setting that only the broker reads would do nothing on another machine.
void require_setting_of_worker(std::string_view key) {
    const auto covers = [&](std::string_view start) { return key.starts_with(start); };
    if (std::ranges::any_of(
            name_list("resources.", "worker.", "offer.", "hooks.", "limits.tmp_dir"), covers))
        return;
    throw Error{ErrorKind::refused, fmt::format("a worker does not read {}", in_quotes(key)),
                "set it on the broker's machine"};
}

// A slip in a queue's name is valid, and would leave the queue that was meant as it is.
void mention_new_queue(std::string_view key, const std::string& text) {
    const std::vector<std::string_view> names = split(key, '.');
    if (names.size() != 3 || names[0] != "queues" || names[1] == "default") return;
    const std::string table = fmt::format("queues.{}", names[1]);
    if (trim(with_setting(text, "", table, std::nullopt)) == trim(text))
        note(fmt::format("this makes a new queue; 'rmgr config unset {}' removes it",
                         printable(table)));
}

// Returns what to say. If the broker will not have it, the file is put back.
std::string change_setting(const Instance& instance, const std::vector<std::string>& words) {
    const bool sets = words.size() == 3;
    if (sets && is_joined_worker(instance)) require_setting_of_worker(words[1]);
    // The file may be a link into somebody's dotfiles.
    std::error_code unresolved;
    std::filesystem::path path = std::filesystem::canonical(instance.config, unresolved);
    if (unresolved) path = instance.config;
    if (instance.shared && ::access(path.parent_path().c_str(), W_OK) != 0)
        require_root("change the config of a shared instance");
    make_directories(path.parent_path(), instance.shared ? 0755 : 0700);
    const UniqueFd folder{::open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC)};
    // Or two at once would lose one change. A shared folder is one that any user could lock.
    if (!instance.shared) ::flock(folder.get(), LOCK_EX);

    struct stat old{};
    const bool exists = ::stat(path.c_str(), &old) == 0;
    const auto before = exists && S_ISREG(old.st_mode) ? read_file(path) : std::nullopt;
    if (exists && !before) load_config(instance);  // throws, and says why
    const auto write = [&](const std::string& text) {
        if (provide_file(path, text, exists ? old.st_mode & ALLPERMS : 0644) && exists)
            std::ignore = ::lchown(path.c_str(), old.st_uid, old.st_gid);
    };
    const std::string text = before.value_or("");
    const std::string edited =
        with_setting(text, instance.config, words[1],
                     sets ? std::optional<std::string_view>{words[2]} : std::nullopt);
    if (!sets && trim(edited) == trim(text))
        return fmt::format("{} is not set in {}, so nothing has changed", in_quotes(words[1]),
                           printable(instance.config));
    if (sets) mention_new_queue(words[1], text);
    write(edited);
    try {
        return reload(instance);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::unreachable && !is_joined_worker(instance)) write(text);
        throw;
    }
}

int config(const Arguments& arguments) {
    const std::string action = action_of(arguments);
    const Instance instance = chosen_instance(arguments);
    std::string outcome =
        action.ends_with("set") ? change_setting(instance, arguments.operands) : "";
    ConfigFile file{.path = instance.config};
    file.exists = path_exists(file.path);
    if (action != "path") file.config = load_config(instance);
    if (action == "reload") outcome = reload(instance);

    const std::string absent = " does not exist, so the defaults apply";
    if (arguments.has("json")) {
        print_json(file);
    } else if (!file.config) {
        print(file.path + '\n');
    } else if (!outcome.empty()) {
        note(outcome);
    } else if (action == "check") {
        note(printable(file.path) + (file.exists ? " is valid" : absent));
    } else {
        print(fmt::format("# {}{}\n\n{}", printable(file.path), file.exists ? "" : absent,
                          to_toml(*file.config)));
    }
    return exit_done;
}

}  // namespace

Command config_command() {
    return {
        .operands = "[set KEY VALUE|unset KEY|path|check|reload]",
        .description =
            "Prints the settings that a broker started now would use, as TOML, under the path of "
            "their file. No file is needed. After an edit, 'config reload' applies it to the "
            "running broker; a bad file changes nothing.\n\n"
            "'config set' and 'config unset' change one setting in the file, keep its comments, "
            "and reload. KEY is TABLE.KEY. VALUE is TOML, but text needs no quotes. Put -- before "
            "a negative number.\n\n"
            "'config path' prints only the path. 'config check' names the line of the first error "
            "and exits 1, if there is one.",
        .options = {json_option()},
        .examples = {{"rmgr config", "See every setting"},
                     {"rmgr config set offer.on_mains true", "Run nothing on battery"},
                     {"rmgr config set queues.default.max_gpus_per_user 2",
                      "Allow each person two GPUs"},
                     {"rmgr config path", "Find the file"},
                     {"rmgr config reload", "Apply an edit"}},
        .offer = Offer::choices,
        .choices = {"set", "unset", "path", "check", "reload"},
        .run = config,
    };
}

}  // namespace rmgr::cli
