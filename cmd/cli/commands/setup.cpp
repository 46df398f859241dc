#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/setup/links.hpp"
#include "cmd/cli/setup/system.hpp"
#include "cmd/cli/setup/system_options.hpp"
#include "core/base/error.hpp"

namespace rmgr::cli {
namespace {

int setup(const Arguments& arguments) {
    if (!arguments.operands.empty() && arguments.operands.front() == "links")
        return set_up_links(arguments);
    if (arguments.operands != std::vector<std::string>{"system"})
        throw Error{ErrorKind::usage, "setup needs to be told what to set up",
                    "write 'sudo rmgr setup system', or 'rmgr setup links DIR'"};
    return set_up_system(arguments);
}

}  // namespace

Command setup_command() {
    return {
        .operands = "system | links DIR [slurm|gridengine|htcondor...]",
        .description =
            "'system' makes this machine a shared one, where every ordinary account can submit: it "
            "makes the service user, /etc/rmgr, /var/lib/rmgr and /run/rmgr, a commented config "
            "and the systemd units, starts the broker, and says each thing that it did. It needs "
            "root.\n\n"
            "A second run mends what is missing, keeps your config and your earlier options, and "
            "disturbs no job. --undo refuses while jobs run.\n\n"
            "'links' makes sbatch, qsub, condor_submit and the rest of their families in DIR, as "
            "links to rmgr. It replaces no file, and leaves PATH alone. --undo removes them.",
        .options = {service_user_option(),
                    allow_option(),
                    join_option(),
                    token_file_option(),
                    node_name_option(),
                    {.name = "undo",
                     .help = "Stop it and remove the units, but keep its config and history"},
                    {.name = "purge",
                     .help = "With --undo: remove those too, and the service user"}},
        .examples = {{"sudo rmgr setup system", "Share this machine"},
                     {"sudo rmgr setup system --allow @lab", "Only with the group lab"},
                     {"sudo rmgr setup system --join head:7600 --token-file token",
                      "Add this machine to a shared pool"},
                     {"sudo rmgr setup system --undo", "Go back to personal instances"},
                     {"rmgr setup links ~/slurm-bin slurm",
                      "Make sbatch and its kin, for tools that call them"}},
        .offer = Offer::choices,
        .choices = {"system", "links"},
        .run = setup,
    };
}

}  // namespace rmgr::cli
