#include "exec/job/leftovers.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/base/text.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A process that started this shortly before the first process ended counts as its last action.
constexpr Duration last_action = 300ms;
// No other command of the script can have run in less time than this.
constexpr Duration very_last_action = 50ms;
// A loop beside a shorter command may be work as well as a monitor, so it gets time to finish.
constexpr Duration shortest_monitored_work = 1s;
constexpr Duration recent_start = 3s;

// An allowance grows while a process is busy, and shrinks while it is idle. So a process that is
// idle more than half of the time, as monitors are, uses it up.
constexpr Duration shortest_allowance = 100ms;
constexpr Duration helper_allowance = 200ms;
constexpr Duration recent_allowance = 2s;  // A new helper or daemon may be about to finish.
constexpr Duration work_allowance = 5s;
constexpr Duration idle_reader_allowance = 10s;
constexpr Duration longest_allowance = 30s;
// A longer `sleep` is more likely to be a watchdog's, which must not delay the job.
constexpr Duration longest_awaited_sleep = 10s;
// A helper that has been busy this long is doing the job's work.
constexpr Duration proof_of_work = 1s;
// The failure of a helper that has been busy this long fails the job.
constexpr Duration sign_of_work = 200ms;
constexpr Bytes busy_bytes_per_second = 200 * kib;
constexpr std::size_t most_named_processes = 3;

bool was_busy(const TreeActivity& before, const TreeActivity& now, Duration interval) {
    if (now.polls) return false;
    return (before.runnable && now.runnable) || 2 * (now.cpu - before.cpu) >= interval ||
           now.written - before.written >= busy_bytes_per_second * interval / 1s;
}

// Whether the tree is old enough to have been through the same `sleep` before.
bool may_have_slept_before(const TreeActivity& tree) {
    return tree.sleep_length && tree.age - tree.sleep_age + very_last_action >= *tree.sleep_length;
}

// These signals mean that the script itself ended the process, as with `kill $!`.
bool was_asked_to_end(int status) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE ||
           signal == SIGKILL;
}

}  // namespace

Leftovers::Tree Leftovers::classify(const TreeActivity& tree) const {
    if (policy_ == Policy::end_all) return {tree, Kind::helper, shortest_allowance - elapsed_};
    const bool is_new = !ending_ && started_within(tree, last_action);
    // A program that makes itself a daemon only forks. One that `setsid` or tmux starts is
    // executed.
    const bool is_detached_work =
        is_new && (tree.in_background || tree.has_executed) && !tree.only_sleeps;
    if (tree.own_session && !is_detached_work)
        return {tree, Kind::daemon, is_new ? recent_allowance : helper_allowance};
    // Some languages give every child a pipe for its input, which a helper then never reads.
    if (tree.unread == 0 && !is_new) return {tree, Kind::idle_reader, idle_reader_allowance};
    if (tree.unread) return {tree, Kind::reader, longest_allowance};
    if (ending_) return {tree, Kind::helper, {}};
    // Ending a lone `sleep` loses nothing, so it counts only if the script clearly ended with it.
    // Killing a monitor's loop, for one, leaves a `sleep` behind that may just have begun.
    const bool is_stray_sleep =
        tree.only_sleeps && (run_time_ > work_allowance || !started_within(tree, very_last_action));
    if (is_stray_sleep || policy_ != Policy::await_work)
        return {tree, Kind::helper, helper_allowance};
    // In `(sleep 5; work) &` the work is still to come.
    const Duration sleep_left = tree.sleep_length.value_or(Duration::max()) - tree.sleep_age;
    if (sleep_left <= longest_awaited_sleep && !tree.only_sleeps &&
        (!may_have_slept_before(tree) || started_within(tree, shortest_monitored_work)))
        return {tree, Kind::work, sleep_left + work_allowance};
    if (is_new) return {tree, Kind::work, work_allowance};
    return {tree, Kind::helper,
            started_within(tree, recent_start) ? recent_allowance : helper_allowance};
}

// A tree that repeats one `sleep` is a monitor's loop, unless the script clearly ended with it.
void Leftovers::detect_monitor(Tree& tree) const {
    const TreeActivity& now = tree.last;
    if (!tree.first_sleep) tree.first_sleep = now.sleep_length;
    if (tree.kind != Kind::work || now.sleep_length != tree.first_sleep ||
        !may_have_slept_before(now) || started_within(now, very_last_action) || tree.has_worked)
        return;
    tree.kind = Kind::helper;
    if (!started_within(now, shortest_monitored_work))
        tree.allowance = std::max(recent_allowance - elapsed_, helper_allowance);
}

void Leftovers::update(Tree& tree, const TreeActivity& now, Duration interval) const {
    // A new process may not yet have had its input, its session or its program at the last sample.
    const bool changed = now.own_session != tree.last.own_session ||
                         now.only_sleeps != tree.last.only_sleeps ||
                         (now.unread && !tree.last.unread) ||
                         (tree.kind == Kind::daemon && now.has_executed &&
                          !tree.last.has_executed && started_within(now, last_action));
    const bool counts_busy_time =
        policy_ == Policy::await_work || (policy_ == Policy::await_readers && tree.reads());
    if (changed && !tree.terminated_at && (!tree.reads() || now.own_session) &&
        (now.age < 1s || now.own_session || now.unread)) {
        tree = classify(now);
    } else if (tree.reads() && now.unread != tree.last.unread) {
        tree.kind = Kind::reader;
        tree.allowance = longest_allowance;
    } else {
        const Duration change =
            counts_busy_time && was_busy(tree.last, now, interval) ? interval : -interval;
        tree.allowance = std::clamp(tree.allowance + change, Duration{}, longest_allowance);
        tree.busy_time = std::max(tree.busy_time + change, Duration{});
    }
    if (tree.busy_time >= proof_of_work && !tree.terminated_at) {
        tree.has_worked = true;
        if (tree.kind == Kind::helper) tree.kind = Kind::work;
        if (tree.kind == Kind::idle_reader) tree.kind = Kind::reader;
    }
    tree.last = now;
    detect_monitor(tree);
}

void Leftovers::record_end(Tree& tree) {
    tree.terminated_at = elapsed_;
    const bool is_work = tree.kind == Kind::work || tree.kind == Kind::reader;
    if (is_work || tree.reads() || !ending_)
        (is_work ? ended_work_ : ended_helpers_).push_back(in_quotes(tree.last.command));
}

Leftovers::Step Leftovers::observe(std::span<const TreeActivity> trees, Duration elapsed) {
    const Duration interval = elapsed - std::exchange(elapsed_, elapsed);
    std::map<pid_t, Tree> before = std::exchange(trees_, {});
    for (const TreeActivity& now : trees) {
        const auto known = before.find(now.pid);
        if (known != before.end()) update(known->second, now, interval);
        trees_.emplace(now.pid, known != before.end() ? std::move(known->second) : classify(now));
    }

    // Helpers stay while work goes on, because it may use them. They are ended before the readers,
    // which see the end of their input only when no helper holds the pipe open.
    bool awaits_readers = false;
    for (const auto& [pid, tree] : trees_) {
        if (tree.allowance <= Duration{} || tree.terminated_at) continue;
        if (!tree.reads()) return {};
        awaits_readers = true;
    }
    // Processes that the sample missed may be about to end by themselves.
    if (trees_.empty() && elapsed_ < shortest_allowance) return {};
    Step step{.end_all = !awaits_readers};
    for (auto& [pid, tree] : trees_) {
        if (tree.reads() && awaits_readers) continue;
        if (!tree.terminated_at) {
            record_end(tree);
            step.terminate.push_back(pid);
        } else if (elapsed_ >= *tree.terminated_at + grace_) {
            step.kill.push_back(pid);
        }
    }
    ending_ = ending_ || !step.terminate.empty();
    return step;
}

Duration Leftovers::interval() const {
    return std::clamp<Duration>(elapsed_ / 10, 50ms, 500ms);
}

void Leftovers::on_exit(pid_t pid, int status) {
    const auto found = trees_.find(pid);
    if (found == trees_.end()) return;
    const Tree tree = std::move(trees_.extract(found).mapped());
    const bool did_work = tree.kind == Kind::work || tree.reads() ||
                          (tree.kind == Kind::helper && tree.busy_time >= sign_of_work);
    // For grep, 1 only means that nothing matched.
    const bool found_nothing = tree.last.command.starts_with("grep ") && WEXITSTATUS(status) == 1;
    if (!did_work || tree.terminated_at || failed_work_ || status == 0 || found_nothing ||
        was_asked_to_end(status))
        return;
    failed_work_ =
        fmt::format("a background process, last seen running {}, {}", in_quotes(tree.last.command),
                    WIFEXITED(status) ? fmt::format("exited with code {}", WEXITSTATUS(status))
                                      : "was killed by " + signal_name(WTERMSIG(status)));
}

bool Leftovers::holds_work() const {
    return policy_ == Policy::await_work && std::ranges::any_of(trees_, [](const auto& entry) {
               return entry.second.kind == Kind::work || entry.second.reads();
           });
}

std::optional<std::string> Leftovers::unfinished() const {
    std::vector<std::string> awaited;
    for (const auto& [pid, tree] : trees_) {
        if (tree.allowance > Duration{} && !tree.terminated_at)
            awaited.push_back(in_quotes(tree.last.command));
    }
    if (awaited.empty()) return std::nullopt;
    return "its command ended, and left this running: " + some_of(awaited, most_named_processes);
}

std::optional<std::string> Leftovers::failure() const {
    if (failed_work_ || ended_work_.empty()) return failed_work_;
    return fmt::format(
        "it left {} running, which did not finish and was ended; end the script with 'wait', or "
        "kill what it no longer needs",
        some_of(ended_work_, most_named_processes));
}

std::optional<std::string> Leftovers::summary() const {
    if (ended_helpers_.empty()) return std::nullopt;
    return "rmgr ended what it left running: " + some_of(ended_helpers_, most_named_processes);
}

}  // namespace rmgr
