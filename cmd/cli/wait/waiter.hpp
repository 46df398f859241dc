// Waits for jobs, and reports those that do not succeed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "cmd/cli/wait/progress_bar.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// A Waiter reconnects if the broker restarts. It draws a progress bar, names the first jobs that do
// not succeed, and summarises the failures at the end.
class Waiter {
public:
    Waiter(Client& client, Deadline deadline) : client_(&client), deadline_(deadline) {}

    [[nodiscard]] RangeSet select(const Selector& selector);
    // `tasks` narrows jobs as in a Selector. Throws a timeout error if the deadline passes first.
    void wait_for(const RangeSet& ids, const std::vector<TaskRange>& tasks = {});
    // Waits until no job matches, including jobs submitted meanwhile, and returns all of their ids.
    // The jobs that `also` then selects count too, because they may have ended before the wait.
    RangeSet wait_until_none(const Selector& unfinished, const std::optional<Selector>& also = {});
    [[nodiscard]] bool all_succeeded() const { return unsuccessful_.empty(); }

private:
    [[nodiscard]] Deadline prompt_deadline() const;
    void await(const message::Wait& request);
    bool follow_updates(const message::Wait& request);
    void report_blocked(const RangeSet& ids, JobState state, std::string_view remedy);
    void report_early_failures(const RangeSet& ids);
    void report_notes(const RangeSet& ids, const std::vector<TaskRange>& tasks);
    void summarise(const std::vector<TaskRange>& tasks);
    void explain_failures(const std::vector<TaskRange>& tasks);
    void say(std::string_view message);

    Client* client_;
    // This connection fetches records, because a call on `client_` would discard its updates.
    std::optional<Client> side_client_;
    Deadline deadline_;
    ProgressBar bar_;
    TaskCounts tasks_;  // These are the totals of the finished waits.
    RangeSet unsuccessful_;
    RangeSet named_;
    std::set<JobState> reported_states_;
};

}  // namespace rmgr::cli
