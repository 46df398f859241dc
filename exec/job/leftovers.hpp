// What to do about the processes that are still there when a job's first process has ended.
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
        end_all,        // after a moment, and without changing the job's result
        await_readers,  // the first process has failed, so only its output still matters
        await_work,
    };

    // What the supervisor must do now.
    struct Step {
        bool end_all = false;
        std::vector<pid_t> terminate;  // these roots, with their descendants
        std::vector<pid_t> kill;
    };

    // `run_time` is how long the first process ran.
    Leftovers(Policy policy, Duration run_time, Duration grace)
        : policy_(policy), run_time_(run_time), grace_(grace) {}

    // Takes a look at what is left, `elapsed` after the first process ended.
    Step observe(std::span<const TreeActivity> trees, Duration elapsed);
    [[nodiscard]] Duration interval() const;
    // One of the job's processes has ended with this wait status.
    void on_exit(pid_t pid, int status);

    // Whether ending everything now would cut the job's work short.
    [[nodiscard]] bool holds_work() const;
    // What the job is waiting for.
    [[nodiscard]] std::optional<std::string> unfinished() const;
    // Set if work was ended or has failed: the job has then not succeeded.
    [[nodiscard]] std::optional<std::string> failure() const;
    // The helpers and daemons that were ended.
    [[nodiscard]] std::optional<std::string> summary() const;

private:
    enum class Kind : std::uint8_t { helper, daemon, work, reader, idle_reader };
    struct Tree {
        TreeActivity last;
        Kind kind = Kind::helper;
        Duration credit{};  // it is waited for while it has some
        Duration earned{};  // the part of that which came from being busy
        std::optional<Duration> terminated_at;

        [[nodiscard]] bool reads() const { return kind >= Kind::reader; }
    };

    [[nodiscard]] Tree classify(const TreeActivity& tree) const;
    void update(Tree& tree, const TreeActivity& now, Duration interval) const;
    void record_end(Tree& tree);

    Policy policy_;
    Duration run_time_;
    Duration grace_;
    Duration elapsed_{};
    bool ending_ = false;  // some have been told to end, and their children are no new work
    std::map<pid_t, Tree> trees_;
    std::vector<std::string> ended_helpers_;
    std::vector<std::string> ended_work_;
    std::optional<std::string> failed_work_;
};

}  // namespace rmgr
