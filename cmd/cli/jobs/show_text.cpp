#include "cmd/cli/jobs/show_text.hpp"

#include <fmt/core.h>

#include "cmd/api/operations/job_queries.hpp"
#include "cmd/cli/jobs/failures.hpp"
#include "cmd/cli/jobs/job_card.hpp"
#include "cmd/cli/jobs/unenforced.hpp"
#include "cmd/client/perform.hpp"

namespace rmgr::cli {
namespace {

std::string first_failures(Client& client, const JobRecord& array, const Screen& screen) {
    const JobId id = array.id.value_or(0);
    Failures failures;
    failures.gather(client, {.ids = {id}});
    std::string text = fmt::format("\n{}\n", screen.paint("Failures", Colour::bold));
    for (const Failures::Group& group : failures.groups()) text += "  " + group.text() + '\n';
    if (array.tasks.failed <= failures.grouped()) return text;
    return fmt::format("{}  {} more failed; 'rmgr history --tasks --state failed {}' lists all\n",
                       text, array.tasks.failed - failures.grouped(), id);
}

}  // namespace

std::string show_text(Client& client, JobRecord job, const Screen& screen) {
    job = perform(client, op::AddLiveUsage{std::move(job)});
    const bool has_failures = job.is_whole_array() && job.tasks.failed > 0;
    return job_card(job, screen, unenforced_limits(client, job)) +
           (has_failures ? first_failures(client, job, screen) : "");
}

}  // namespace rmgr::cli
