// Keeps the order of the list: started jobs, then waiting jobs, then the most recently ended.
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
    // An empty `among` means all jobs.
    [[nodiscard]] RangeSet select(Client& client, Selector select, const RangeSet& among) const;
    void add_ended(Client& client, RangeSet candidates);

    Selector filter_;
    RangeSet unfinished_;
    RangeSet started_;
    std::vector<JobId> ended_;  // the latest first
    JobId highest_ended_ = 0;
};

constexpr std::int64_t most_tasks_of_a_kind = 200;
// Lists an array's started tasks, then failed ones, then waiting ones, and then the rest.
Order task_order(Client& client, JobId array);
std::vector<JobKey> first_tasks(Client& client, JobId array, std::vector<JobState> states,
                                std::int64_t most);

// Returns the cursor's index in a list that may have changed. The cursor does not follow a job that
// has left the list, or that has ended and moved further than `reach`.
std::size_t locate(const Order& order, const Cursor& cursor, std::size_t reach);

}  // namespace rmgr::cli::top
