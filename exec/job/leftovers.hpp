// Decides what happens to the processes that are still there when a job's first process has ended.
// docs/reference/limits.md states the rule for users.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exec/process/tree_activity.hpp"

namespace rmgr {

class Leftovers {
public:
    enum class Policy : std::uint8_t {
        end_all,        // All are ended almost at once, and the job's result stays as it is.
        await_readers,  // The first process has failed, so only its output still matters.
        await_work,
    };

    // What the supervisor must do now. Each pid stands for a process and its descendants.
    struct Step {
        bool end_all = false;
        std::vector<pid_t> terminate;
        std::vector<pid_t> kill;
    };

    // `run_time` is how long the first process ran.
    Leftovers(Policy policy, Duration run_time, Duration grace)
        : policy_(policy), run_time_(run_time), grace_(grace) {}

    // Takes a sample of what is left, made `elapsed` after the first process ended.
    Step observe(std::span<const TreeActivity> trees, Duration elapsed);
    // The time until the next sample is due.
    [[nodiscard]] Duration interval() const;
    // One of the job's processes has ended with this wait status.
    void on_exit(pid_t pid, int status);

    // Whether the job would lose work if every process were ended now.
    [[nodiscard]] bool holds_work() const;
    // A message that says what the job is waiting for.
    [[nodiscard]] std::optional<std::string> unfinished() const;
    // A message if work was ended or has failed. The job has then not succeeded.
    [[nodiscard]] std::optional<std::string> failure() const;
    // A message that names the helpers and daemons that were ended.
    [[nodiscard]] std::optional<std::string> summary() const;

private:
    enum class Kind : std::uint8_t { helper, daemon, work, reader, idle_reader };
    struct Tree {
        TreeActivity last;
        Kind kind = Kind::helper;
        Duration allowance{};  // The job waits for the tree until it has been idle this long.
        Duration busy_time{};  // Idle time is taken off this too.
        bool has_worked = false;
        std::optional<Duration> terminated_at;
        std::optional<Duration> first_sleep;  // The length of the first `sleep` that was seen.

        [[nodiscard]] bool reads() const { return kind >= Kind::reader; }
    };

    // Whether the tree started less than `span` before the first process ended, or later.
    [[nodiscard]] bool started_within(const TreeActivity& tree, Duration span) const {
        return tree.age < elapsed_ + span;
    }
    [[nodiscard]] Tree classify(const TreeActivity& tree) const;
    void update(Tree& tree, const TreeActivity& now, Duration interval) const;
    void detect_monitor(Tree& tree) const;
    void record_end(Tree& tree);

    Policy policy_;
    Duration run_time_;
    Duration grace_;
    Duration elapsed_{};
    bool ending_ = false;  // Some trees were told to end, so their orphans are not new work.
    std::map<pid_t, Tree> trees_;
    std::vector<std::string> ended_helpers_;
    std::vector<std::string> ended_work_;
    std::optional<std::string> failed_work_;
};

}  // namespace rmgr
