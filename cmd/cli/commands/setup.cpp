// The `setup` command. Its `system` subcommand is in cmd/cli/setup.
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/setup/system.hpp"
#include "cmd/cli/setup/system_options.hpp"

namespace rmgr::cli {

Command setup_command(Command links_subcommand) {
    return {
        .description =
            "'setup system' lets every ordinary account on this machine submit to one shared "
            "queue. It creates the service user, /etc/rmgr, /var/lib/rmgr, /run/rmgr, a config "
            "with "
            "comments and the systemd units, and then starts the broker. It prints each change, "
            "and needs root. You can run it again: it repairs what is missing, keeps your config "
            "and your earlier options, and disturbs no job.\n\n"
            "'setup links' makes sbatch, qsub, condor_submit and related commands available to "
            "tools that call them. It replaces no file, and does not change PATH.",
        .subcommands =
            {{.name = "system",
              .description = "Share this machine among its users",
              .options =
                  {service_user_option(),
                   allow_option(),
                   join_option(),
                   token_file_option(),
                   node_name_option(),
                   {.name = "undo",
                    .help = "Stop the service and remove its units, unless jobs are running"},
                   {.name = "purge",
                    .help = "With --undo, also remove the config, history and service user"}},
              .run = set_up_system},
             std::move(links_subcommand)},
        .examples = {{"sudo rmgr setup system", "Share this machine"},
                     {"sudo rmgr setup system --allow @lab", "Share it only with the group lab"},
                     {"sudo rmgr setup system --join head:7600 --token-file token",
                      "Add this machine to a shared pool"},
                     {"sudo rmgr setup system --undo", "Go back to personal instances"},
                     {"rmgr setup links ~/slurm-bin slurm", "Make links for the Slurm commands"}},
    };
}

}  // namespace rmgr::cli
