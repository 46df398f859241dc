// A client's part in pruning: the broker touches no file of a user's.
#pragma once

#include "cmd/client/client.hpp"

namespace rmgr {

// Removes the logs that a dry run listed, and then has the broker forget its jobs.
void prune_page(Client& client, const message::Pruned& page);

}  // namespace rmgr
