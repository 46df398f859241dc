#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/job_card.hpp"

namespace rmgr::cli {
namespace {

// The record learns what a job used only when it ends; until then its executor knows.
void add_live_usage(Client& client, JobId id, JobRecord& job) {
    const auto progress = client.call(message::Inspect{id}).progress;
    if (!progress) return;
    job.usage = progress->usage;
    if (progress->note) job.detail = progress->note;
}

int show(const Arguments& arguments) {
    const JobId id = sole_job_id(arguments);
    Client client{chosen_instance(arguments)};
    JobRecord job = fetch_job(client, id);
    if (job.state == JobState::running || job.state == JobState::paused) {
        add_live_usage(client, id, job);
    }
    print(arguments.has("json") ? to_json(job) + '\n' : job_card(job, Screen::of_stdout()));
    return exit_done;
}

}  // namespace

Command show_command() {
    return {
        .operands = "ID",
        .description =
            "Describes a job: its command, in a form that can be pasted into a shell, its files, "
            "what it asked for and what it has used.\n\n"
            "For a pending job it says why it waits. For a failed one it says why it failed, and "
            "prints its last error lines.",
        .options = {json_option()},
        .examples = {{"rmgr show 12", "Find out what became of job 12"},
                     {"rmgr show --json 12 | jq .usage.peak_memory_bytes", "Read its peak memory"}},
        .offer = Offer::any_job,
        .run = show,
    };
}

}  // namespace rmgr::cli
