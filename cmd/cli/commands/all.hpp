// The definitions of rmgr's own commands. cmd/main.cpp lists them with their names.
#pragma once

#include <optional>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Submits a file that was written for another system, and returns the exit code. It returns nothing
// for any other command.
using ForeignSubmit = std::optional<int> (*)(const Arguments&);
Command submit_command(ForeignSubmit submit_foreign);
Command run_command();
Command launch_command();
Command queue_command();
Command history_command();
Command show_command();
Command why_command();
Command usage_command();
Command simulate_command();
Command logs_command();
Command wait_command();
Command events_command();
Command top_command();

Command cancel_command();
Command signal_command();
Command hold_command();
Command release_command();
Command pause_command();
Command resume_command();
Command edit_command();
Command retry_command();

Command resource_command();

Command broker_command();
Command start_command();
Command stop_command();
Command restart_command();
Command status_command();
Command uri_command();
Command doctor_command();
Command config_command();
Command backup_command();
Command prune_command();
Command setup_command(Command links_subcommand);

Command worker_command();
Command token_command();
Command pilot_command();
Command instance_command();
Command shell_init_command();

}  // namespace rmgr::cli
