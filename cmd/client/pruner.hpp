// A client's part in pruning: the broker touches no file of a user's.
#pragma once

#include "cmd/client/client.hpp"

namespace rmgr {

// Removes the logs that a dry run listed, and then has the broker forget its jobs.
void prune_page(Client& client, const message::Pruned& page);

// The client that a broker runs to keep within its HistoryLimits.

// Takes the instance's state folder, its socket, and the limits as JSON.
int pruner_main(std::span<const std::string> arguments);

}  // namespace rmgr
