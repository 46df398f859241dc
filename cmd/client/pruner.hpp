// The client's part of pruning. It removes the logs, because the broker touches no user's files.
#pragma once

#include "cmd/client/client.hpp"

namespace rmgr {

// Removes the logs that a dry run listed, and then tells the broker to forget those jobs.
void prune_page(Client& client, const message::Pruned& page);

// The broker runs this role to keep the history within its HistoryLimits.

// The arguments are the instance's state folder, its socket, and the limits as JSON.
int pruner_main(std::span<const std::string> arguments);

}  // namespace rmgr
