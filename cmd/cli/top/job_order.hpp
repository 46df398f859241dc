// Which jobs are listed, and in what order: started ones, waiting ones, and the last to end.
#pragma once

#include <vector>

#include "cmd/cli/top/scene.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

class JobOrder {
public:
    explicit JobOrder(Selector filter) : filter_(std::move(filter)) {}

    // Asks only about these jobs, so the length of the queue costs the broker nothing.
    void update(Client& client, const RangeSet& changed);
    void update_all(Client& client);
    void forget() { *this = JobOrder{filter_}; }
    [[nodiscard]] Order entries() const;

private:
    // With no `among`, of all jobs.
    [[nodiscard]] RangeSet select(Client& client, Selector select, const RangeSet& among) const;
    void add_ended(Client& client, RangeSet candidates);

    Selector filter_;
    RangeSet unfinished_;
    RangeSet started_;
    std::vector<JobId> ended_;  // the latest first
    JobId highest_ended_ = 0;
};

constexpr std::int64_t most_tasks_of_a_kind = 200;
// Started tasks, failed ones, waiting ones, and the rest.
Order task_order(Client& client, JobId array);
std::vector<JobKey> first_tasks(Client& client, JobId array, std::vector<JobState> states,
                                std::int64_t most);

// Where the cursor is in a list that may have changed. It stays behind if its job has left, or has
// ended and so gone further than `reach`.
std::size_t locate(const Order& order, const Cursor& cursor, std::size_t reach);

}  // namespace rmgr::cli::top
