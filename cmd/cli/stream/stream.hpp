// `submit --stream`: a job for each line of standard input.
#pragma once

#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

struct Streamed {
    RangeSet ids;
    bool refused_any = false;
};
// Prints each id once it is on disk, or with --dry-run each job, and names each bad line.
Streamed submit_stream(Client& client, const Arguments& flags);

}  // namespace rmgr::cli
