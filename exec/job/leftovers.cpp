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

// A process that started this shortly before the first process ended was that one's last act.
constexpr Duration last_act = 300ms;
constexpr Duration very_last_act = 20ms;

// The credit that each kind starts with. It grows while a process is busy, and shrinks while it is
// idle. So whatever is idle more than half of the time, as monitors are, runs out of it.
constexpr Duration moment = 100ms;
constexpr Duration helper_credit = 200ms;
constexpr Duration recent_credit = 2s;  // for a helper or daemon that may be about to finish
constexpr Duration recent = 3s;
constexpr Duration idle_reader_credit = 10s;
constexpr Duration work_credit = 5s;
constexpr Duration most_credit = 30s;
// A helper that has earned this much is doing the job's work. After less, its failure counts.
constexpr Duration proof_of_work = 1s;
constexpr Duration sign_of_work = 200ms;
constexpr Bytes busy_writing = 200 * kib;  // in a second

bool was_busy(const TreeActivity& before, const TreeActivity& now, Duration interval) {
    if (now.polls) return false;
    return (before.runnable && now.runnable) || 2 * (now.cpu - before.cpu) >= interval ||
           now.written - before.written >= busy_writing * interval / 1s;
}

std::string listed(std::span<const std::string> commands) {
    constexpr std::size_t most_named = 3;
    std::string named = join(commands.first(std::min(commands.size(), most_named)), ", ");
    if (commands.size() <= most_named) return named;
    return fmt::format("{} and {} more", named, commands.size() - most_named);
}

// The script itself has asked it to end, as with `kill $!`.
bool was_asked_to_end(int status) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE ||
           signal == SIGKILL;
}

}  // namespace

Leftovers::Tree Leftovers::classify(const TreeActivity& tree) const {
    if (policy_ == Policy::end_all) return {tree, Kind::helper, moment - elapsed_};
    const bool is_new = !ending_ && tree.age < elapsed_ + last_act;
    // A program that makes itself a daemon is not started with `&`, as `setsid ./work &` is.
    const bool is_detached_work = is_new && tree.in_background && !tree.only_sleeps;
    if (tree.own_session && !is_detached_work)
        return {tree, Kind::daemon, is_new ? recent_credit : helper_credit};
    // Some languages give every child a pipe for its input, which a helper then never reads.
    if (tree.unread == 0 && !is_new) return {tree, Kind::idle_reader, idle_reader_credit};
    if (tree.unread) return {tree, Kind::reader, most_credit};
    if (ending_) return {tree, Kind::helper, {}};
    // Ending a lone `sleep` loses nothing, so it counts only if the script clearly ended with it.
    // Killing a monitor's loop, for one, leaves a `sleep` behind that may just have begun.
    const bool is_stray_sleep =
        tree.only_sleeps && (run_time_ > work_credit || tree.age >= elapsed_ + very_last_act);
    if (is_stray_sleep || policy_ != Policy::await_work) return {tree, Kind::helper, helper_credit};
    if (is_new) return {tree, Kind::work, work_credit};
    return {tree, Kind::helper, tree.age < elapsed_ + recent ? recent_credit : helper_credit};
}

void Leftovers::update(Tree& tree, const TreeActivity& now, Duration interval) const {
    // A new process may not yet have had its input, its session or its program at the last look.
    const bool changed = now.own_session != tree.last.own_session ||
                         now.only_sleeps != tree.last.only_sleeps ||
                         (now.unread && !tree.last.unread);
    const bool earns =
        policy_ == Policy::await_work || (policy_ == Policy::await_readers && tree.reads());
    if (changed && !tree.terminated_at && (!tree.reads() || now.own_session) &&
        (now.age < 1s || now.own_session || now.unread)) {
        tree = classify(now);
    } else if (tree.reads() && now.unread != tree.last.unread) {
        tree.kind = Kind::reader;
        tree.credit = most_credit;
    } else {
        const Duration change = earns && was_busy(tree.last, now, interval) ? interval : -interval;
        tree.credit = std::clamp(tree.credit + change, Duration{}, most_credit);
        tree.earned = std::max(tree.earned + change, Duration{});
    }
    if (tree.earned >= proof_of_work && !tree.terminated_at) {
        if (tree.kind == Kind::helper) tree.kind = Kind::work;
        if (tree.kind == Kind::idle_reader) tree.kind = Kind::reader;
    }
    tree.last = now;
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

    // Helpers stay while work goes on, for it may use them. They go before the readers, which
    // see the end of their input only when no helper holds its pipe open.
    bool awaits_readers = false;
    for (const auto& [pid, tree] : trees_) {
        if (tree.credit <= Duration{} || tree.terminated_at) continue;
        if (!tree.reads()) return {};
        awaits_readers = true;
    }
    // Those that we did not see may be about to end by themselves.
    if (trees_.empty() && elapsed_ < moment) return {};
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
                          (tree.kind == Kind::helper && tree.earned >= sign_of_work);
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
        if (tree.credit > Duration{} && !tree.terminated_at)
            awaited.push_back(in_quotes(tree.last.command));
    }
    if (awaited.empty()) return std::nullopt;
    return "its command ended, and left this running: " + listed(awaited);
}

std::optional<std::string> Leftovers::failure() const {
    if (failed_work_ || ended_work_.empty()) return failed_work_;
    return fmt::format(
        "it left {} running, which did not finish and was ended; end the script with 'wait', or "
        "kill what it no longer needs",
        listed(ended_work_));
}

std::optional<std::string> Leftovers::summary() const {
    if (ended_helpers_.empty()) return std::nullopt;
    return "rmgr ended what it left running: " + listed(ended_helpers_);
}

}  // namespace rmgr
