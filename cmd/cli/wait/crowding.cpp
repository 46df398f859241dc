#include "cmd/cli/wait/crowding.hpp"

#include <fmt/core.h>

#include "cmd/cli/output/print.hpp"

namespace rmgr::cli {

void mention_crowding(JobId inside, const RangeSet& crowded_out) {
    if (crowded_out.empty()) return;
    note(fmt::format(
        "job {} cannot start until job {} ends, since that leaves it no room, and this command is "
        "inside that job; book less for one of them, or run the work directly",
        crowded_out.front(), inside));
}

}  // namespace rmgr::cli
