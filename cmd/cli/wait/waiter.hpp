#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "cmd/cli/wait/progress_bar.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Waits for jobs through crashes of the broker. Meanwhile it draws a progress bar and names the
// first jobs that do not succeed, and at the end it sums up what went wrong.
class Waiter {
public:
    Waiter(Client& client, Deadline deadline) : client_(&client), deadline_(deadline) {}

    [[nodiscard]] RangeSet select(const Selector& selector);
    // `tasks` narrows jobs as in a Selector. Throws a timeout error if the deadline passes first.
    void wait_for(const RangeSet& ids, const std::vector<TaskRange>& tasks = {});
    // Until no such job is left, those submitted meanwhile included. Returns all that there were.
    // Those that `also` then picks, which may have ended unseen, are in the verdict too.
    RangeSet wait_until_none(const Selector& unfinished, const std::optional<Selector>& also = {});
    [[nodiscard]] bool all_succeeded() const { return unsuccessful_.empty(); }

private:
    [[nodiscard]] Deadline prompt_deadline() const;
    void await(const message::Wait& request);
    bool follow_news(const message::Wait& request);
    void mention_idle(const RangeSet& ids, JobState state, std::string_view remedy);
    void name_early(const RangeSet& ids);
    void sum_up(const std::vector<TaskRange>& tasks);
    void explain_failures(const std::vector<TaskRange>& tasks);
    void say(std::string_view message);

    Client* client_;
    // Asks about jobs while `client_` awaits news, which a call of its own would pass over.
    std::optional<Client> side_client_;
    Deadline deadline_;
    ProgressBar bar_;
    TaskCounts tasks_;  // of the waits that are over
    RangeSet unsuccessful_;
    RangeSet named_;
    std::set<JobState> mentioned_;
};

}  // namespace rmgr::cli
