#include "cmd/config/config.hpp"

#include <fmt/core.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/join_token.hpp"
#include "cmd/client/service.hpp"
#include "cmd/wire/messages/scheduling.hpp"
#include "core/text.hpp"
#include "exec/kernel_files.hpp"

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
    const std::string action = join(arguments.operands, " ");
    if (action.empty() || action == "path" || action == "check" || action == "reload")
        return action;
    throw Error{ErrorKind::usage, fmt::format("config cannot do {}", in_quotes(action)),
                "use 'config', or add path, check or reload; to change a setting, edit the file"};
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

int config(const Arguments& arguments) {
    const std::string action = action_of(arguments);
    ConfigFile file{.path = chosen_instance(arguments).config};
    file.exists = path_exists(file.path);
    if (action != "path") file.config = load_config(chosen_instance(arguments));
    const std::string outcome = action == "reload" ? reload(chosen_instance(arguments)) : "";

    const std::string absent = " does not exist, so the defaults apply";
    if (arguments.has("json")) {
        print_json(file);
    } else if (!file.config) {
        print(file.path + '\n');
    } else if (action == "reload") {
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
        .operands = "[path|check|reload]",
        .description =
            "Prints the settings that a broker started now would use, as TOML, under the path of "
            "their file. No file is needed. After an edit, 'config reload' applies it to the "
            "running broker; a bad file changes nothing.\n\n"
            "'config path' prints only the path. 'config check' names the line of the first error "
            "and exits 1, if there is one.",
        .options = {json_option()},
        .examples = {{"rmgr config", "See every setting"},
                     {"rmgr config path", "Find the file"},
                     {"rmgr config reload", "Apply an edit"}},
        .offer = Offer::choices,
        .choices = {"path", "check", "reload"},
        .run = config,
    };
}

}  // namespace rmgr::cli
