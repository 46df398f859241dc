// The `backup` command.
#include <fmt/core.h>
#include <unistd.h>

#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/instance/paths.hpp"
#include "cmd/api/instance/system_options.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"
#include "store/maintenance.hpp"

namespace rmgr::cli {
namespace {

struct Backup {
    std::string path;

    static void fields(auto& self, auto& visit) { visit("path", self.path); }
};

// Returns a name like `rmgr-2026-01-31-150000.db`, with a number added if that file exists.
std::string dated_file_in(const std::string& folder) {
    const std::string stem = absolute_path(local_time(wall_time(), "rmgr-%F-%H%M%S"), folder);
    std::string path = stem + ".db";
    for (int copy = 2; path_exists(path); ++copy) path = fmt::format("{}-{}.db", stem, copy);
    return path;
}

int backup(const Arguments& arguments) {
    if (arguments.operands.front().empty()) {
        throw Error{ErrorKind::usage, "the name of the backup is empty",
                    "name a new file or an existing folder"};
    }
    const std::string& given = arguments.operands.front();
    require_local_path("the destination", given, "write the backup here and then copy it");
    const Instance instance = chosen_instance(arguments);
    if (instance.shared && ::access(instance.state.c_str(), X_OK) != 0)
        require_root("back up a shared instance");
    if (is_joined_worker(instance)) {
        throw Error{ErrorKind::refused, "this machine is a worker, and has no database",
                    "run it on the broker's machine"};
    }
    const std::string database = instance.database();
    if (!path_exists(database)) {
        throw Error{ErrorKind::refused, "there is no database at " + printable(database),
                    "this instance has never run"};
    }
    if (given.ends_with('/') && !path_exists(given))
        throw Error{ErrorKind::refused, "there is no folder " + printable(given),
                    "create it first"};
    const Backup copy{path_exists(given + "/.") ? dated_file_in(given) : given};
    const PrivateFiles private_files;
    back_up(database, copy.path);
    print_receipt((arguments.has("json") ? to_json(copy) : copy.path) + '\n',
                  printable(copy.path) + " was written");
    return exit_done;
}

}  // namespace

Command backup_command() {
    return {
        .operands = "FILE",
        .description =
            "Writes a consistent copy of the database, and prints its path. The copy has the queue "
            "and the history, but not the logs. This works with or without a running broker, and "
            "never overwrites a file. If FILE is a folder, the copy goes there, with the date in "
            "its name.\n\n"
            "To restore a backup, run 'rmgr stop --cancel', move rmgr.db and any rmgr.db-* files "
            "out of the state folder, and copy the backup there as rmgr.db. Its pending jobs are "
            "then held, because they may have run since the backup. No job id is used twice.",
        .options = {json_option()},
        .examples = {{"rmgr backup before-upgrade.db", "Copy the database to a new file"},
                     {"rmgr backup ~/backups",
                      "Add a copy to a folder, with the date in its name"}},
        .offer = Offer::file,
        .run = backup,
    };
}

}  // namespace rmgr::cli
