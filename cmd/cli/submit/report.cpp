#include "cmd/cli/submit/report.hpp"

#include <fmt/core.h>

#include "cmd/cli/output/receipt.hpp"
#include "cmd/cli/wait/waiter.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {

int report_submitted(Client& client, JobId id, std::span<const std::string> warnings,
                     const Arguments& arguments) {
    for (const std::string& warning : warnings) note(printable(warning));
    if (!arguments.has("json")) print_job_receipt(fmt::format("{}\n", id), id);
    Waiter waiter{client, {}};
    if (arguments.has("wait")) waiter.wait_for(RangeSet{id});
    if (arguments.has("json")) print_job_receipt(to_json(fetch_record(client, id)) + '\n', id);
    return waiter.all_succeeded() ? exit_done : exit_refused;
}

}  // namespace rmgr::cli
