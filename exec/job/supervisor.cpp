#include "exec/job/supervisor.hpp"

#include <fmt/core.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"
#include "exec/process/processes.hpp"

namespace rmgr {
namespace {

// Memory is sampled often while a job is young, but never for a task of a millisecond or two.
constexpr Duration min_sample_interval = std::chrono::milliseconds{10};
constexpr Duration max_sample_interval = std::chrono::seconds{1};
constexpr Duration min_cpu_interval = std::chrono::milliseconds{50};
constexpr Duration max_shortage_wait = std::chrono::minutes{1};
constexpr Duration cleanup_timeout = std::chrono::minutes{1};
// Once a job has been told to end, it waits at most this long for a log that cannot be written.
constexpr Duration final_log_timeout = std::chrono::seconds{3};
// A job that has used more CPU time did start, whatever a process of the job's user may claim.
constexpr Duration max_launch_cpu_time = std::chrono::seconds{1};
constexpr Clock::time_point never = Clock::time_point::max();

Result unstarted(JobState state, std::optional<Reason> reason, std::optional<std::string> detail) {
    return {.state = state, .reason = reason, .detail = std::move(detail), .ended_at = wall_time()};
}

// A program that fails on a full disk often does not say so, or cannot.
std::optional<std::string> full_disk_of(const Launch& launch) {
    const std::string tmp{find_variable(launch.context.environment, "TMPDIR").value_or("/tmp")};
    for (const std::string& path :
         {launch.cwd, tmp, launch.output.value_or(""), launch.error.value_or("")}) {
        struct statvfs disk{};
        if (::statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0 ||
            (disk.f_flag & ST_RDONLY) != 0)
            continue;
        if (disk.f_bavail * disk.f_frsize < 64 * kib || (disk.f_files > 0 && disk.f_favail == 0))
            return fmt::format("the disk that holds {} is full", printable(path));
    }
    return std::nullopt;
}

}  // namespace

Supervisor::Supervisor(JobParent& parent, ExecutorCgroup& executor_cgroup, const Launch& launch,
                       StreamSource streams)
    : parent_(&parent),
      executor_cgroup_(&executor_cgroup),
      launch_(&launch),
      limits_(launch.limits),
      streams_(std::move(streams)) {}

std::optional<Result> Supervisor::advance() {
    if (!tree_) {
        if (cause_ != Cause::none) return final_result();
        return Clock::now() >= deadline() ? try_launch() : std::nullopt;
    }
    const bool some_ended = reap();
    if (phase_ != Phase::cleaning_up && tree_->gone()) begin_cleanup();
    if (phase_ == Phase::cleaning_up) return finish();
    if (phase_ == Phase::terminating && some_ended) tree_->terminate_orphans();
    watch(Clock::now());
    return std::nullopt;
}

Clock::time_point Supervisor::deadline() const {
    if (phase_ == Phase::waiting) return paused_since_ ? never : phase_ends_;
    if (phase_ == Phase::cleaning_up) return phase_ends_;
    if (phase_ > Phase::lingering) return std::min(phase_ends_, next_sample_);
    if (paused_since_) return never;
    Clock::time_point first = next_sample_;
    if (phase_ == Phase::lingering) first = std::min(first, phase_ends_);
    if (limits_.time) first = std::min(first, clock_start_ + *limits_.time);
    if (limits_.cpu_time) first = std::min(first, next_cpu_check_);
    if (const auto warning = warning_time(); warning && !warned_)
        first = std::min(first, clock_start_ + *warning);
    return first;
}

std::optional<Result> Supervisor::try_launch() {
    if (launch_->refusal) return unstarted(JobState::failed, Reason::launch, launch_->refusal);
    try {
        started_at_ = wall_time();
        clock_start_ = Clock::now();
        parent_->prepare(*launch_);
        tree_.emplace(*parent_, *executor_cgroup_, *launch_, streams_(), shared_cpus_);
        phase_ = Phase::running;
        next_sample_ = clock_start_ + min_sample_interval;
    } catch (const Shortage& shortage) {
        retry_later(shortage);
    } catch (const Error& error) {
        // An earlier job may have changed the cgroup that it ran in.
        executor_cgroup_->mark_dirty();
        if (std::exchange(tried_fresh_cgroup_, true)) {
            return unstarted(JobState::failed, Reason::launch, error.line());
        }
        retry_later(error);
    }
    return std::nullopt;
}

void Supervisor::retry_later(const Error& shortage) {
    tree_.reset();
    leftovers_.reset();
    started_at_.reset();
    shortage_ = shortage.line();
    phase_ = Phase::waiting;
    phase_ends_ = Clock::now() + retries_.next();
}

bool Supervisor::reap() {
    const std::vector<JobParent::ProcessExit> exits = tree_->reap();
    if (leftovers_ && phase_ == Phase::lingering) {
        for (const JobParent::ProcessExit& ended : exits)
            leftovers_->on_exit(ended.pid, ended.status);
    }
    if (phase_ == Phase::running && tree_->wait_status() && !tree_->gone()) {
        using enum Leftovers::Policy;
        const auto policy = tree_->wait_status() == 0 ? await_work : await_readers;
        first_ended_ = run_time();
        leftovers_.emplace(launch_->native ? policy : end_all, first_ended_, limits_.grace);
        phase_ = Phase::lingering;
        watch_leftovers();
    }
    return !exits.empty();
}

void Supervisor::watch_leftovers() {
    Leftovers& leftovers = leftovers_.value();
    const Leftovers::Step step = leftovers.observe(tree_->activity(), run_time() - first_ended_);
    phase_ends_ = Clock::now() + leftovers.interval();
    if (step.end_all) {
        enter(Phase::terminating);
    } else {
        tree_->signal_trees(step.terminate, SIGTERM);
        tree_->signal_trees(step.kill, SIGKILL);
    }
}

void Supervisor::watch(Clock::time_point now) {
    if (now >= next_sample_) {
        Duration interval = std::clamp(run_time() / 4, min_sample_interval, max_sample_interval);
        if (quick_samples_) interval = std::min(interval, quick_samples_->next());
        next_sample_ = now + interval;
        tree_->sample_memory();
        if (phase_ != Phase::killing && !launch_->survives_oom_kill && tree_->out_of_memory()) {
            if (cause_ == Cause::none) cause_ = Cause::out_of_memory;
            enter(Phase::killing);
        }
    }
    if (phase_ <= Phase::lingering) {
        enforce_limits(now);
    } else if (now >= phase_ends_) {
        enter(Phase::killing);
    }
    if (phase_ == Phase::lingering && now >= phase_ends_ && !paused_since_) watch_leftovers();
}

void Supervisor::enforce_limits(Clock::time_point now) {
    if (limits_.time && run_time() >= *limits_.time) {
        stop(Cause::timeout);
        return;
    }
    if (const auto warning = warning_time(); warning && !warned_ && run_time() >= *warning) {
        warned_ = true;
        const int number = static_cast<int>(*limits_.warn_signal);
        // The signal would kill a shell that sets no trap, and the program would never see it.
        const bool skips_shell = limits_.warn_reach == SignalReach::first && launch_->bash_line &&
                                 launch_->command.at(2).find("trap ") == std::string::npos;
        if (!skips_shell || !tree_->signal_behind_shell(number)) signal(number, limits_.warn_reach);
    }
    if (!limits_.cpu_time || now < next_cpu_check_) return;
    const Duration left = *limits_.cpu_time - tree_->cpu_time();
    // The job could not use up its CPU time any sooner, even on every CPU of the machine.
    next_cpu_check_ = now + std::max(left / ::get_nprocs(), min_cpu_interval);
    if (left <= Duration::zero()) stop(Cause::cpu_time);
}

std::optional<Duration> Supervisor::warning_time() const {
    if (!limits_.time || !limits_.warn_before || !limits_.warn_signal) return std::nullopt;
    return *limits_.time - *limits_.warn_before;
}

void Supervisor::change_limits(const Limits& limits) {
    limits_.time = limits.time;
    limits_.cpu_time = limits.cpu_time;
    limits_.warn_signal = limits.warn_signal;
    limits_.warn_before = limits.warn_before;
    limits_.warn_reach = limits.warn_reach;
    next_cpu_check_ = {};
    if (warning_time() > run_time()) warned_ = false;
}

void Supervisor::set_shared_cpus(const RangeSet& cpus) {
    const RangeSet before = std::exchange(shared_cpus_, cpus);
    if (tree_ && launch_->pinned.empty() && cpus != before) tree_->move(before, cpus);
}

// The event comes before the kill is counted, and also for a shortage that ends without a kill.
void Supervisor::on_oom_event() {
    if (tree_) tree_->read_oom_events();
    quick_samples_.emplace();
    next_sample_ = Clock::now();
}

void Supervisor::set_desired_state(DesiredState desired_state) {
    if (desired_state == DesiredState::cancel) {
        stop(Cause::cancelled);
    } else if (phase_ <= Phase::lingering) {
        set_paused(desired_state == DesiredState::pause);
    }
}

void Supervisor::signal(int signal, SignalReach reach) {
    if (!tree_ || phase_ == Phase::cleaning_up) return;
    switch (reach) {
        case SignalReach::first: tree_->signal_first(signal); break;
        case SignalReach::tree: tree_->signal_all(signal); break;
        case SignalReach::ranks: tree_->signal_named(step_controller_name, signal); break;
    }
    if (signal == SIGKILL) set_paused(false);  // on v1, a frozen process does not die
}

void Supervisor::stop(Cause cause) {
    if (phase_ == Phase::waiting && cause_ == Cause::none) cause_ = cause;
    stop_requested_ = true;
    if (phase_ == Phase::cleaning_up && !launch_->run_as)
        phase_ends_ = std::min(phase_ends_, Clock::now() + final_log_timeout);
    if (phase_ != Phase::running && phase_ != Phase::lingering) return;
    reap();
    if (tree_->gone() || phase_ > Phase::lingering) return;
    // A job that has ended by itself keeps its true result.
    if (!leftovers_ || leftovers_->holds_work()) {
        const bool was_oom = !launch_->survives_oom_kill && tree_->out_of_memory();
        cause_ = was_oom ? Cause::out_of_memory : cause;
    } else if (!launch_->native) {
        return;  // its remaining processes are about to be ended anyway
    }
    tree_->sample_memory();
    enter(Phase::terminating);
}

void Supervisor::expire() {
    stop(Cause::expired);
    if (phase_ == Phase::terminating || phase_ == Phase::lingering) enter(Phase::killing);
}

void Supervisor::enter(Phase phase) {
    Duration length = limits_.grace;
    if (phase == Phase::terminating) {
        tree_->terminate();
    } else {
        tree_->kill();
        // KILL is repeated, for processes that were being forked or could not be found.
        length = retries_.next();
    }
    set_paused(false);
    phase_ = phase;
    phase_ends_ = Clock::now() + length;
}

void Supervisor::set_paused(bool paused) {
    if (paused == paused_since_.has_value()) return;
    if (paused) {
        if (tree_) tree_->pause();
        paused_since_ = Clock::now();
    } else {
        clock_start_ += Clock::now() - *std::exchange(paused_since_, std::nullopt);
        if (tree_) tree_->resume();
    }
}

Duration Supervisor::run_time() const {
    const auto now = phase_ == Phase::cleaning_up ? gone_since_ : Clock::now();
    return std::chrono::floor<Duration>(paused_since_.value_or(now) - clock_start_);
}

Progress Supervisor::progress() {
    if (!tree_) return {.note = note()};
    tree_->sample_memory();
    Progress progress{parent_->first_pid(), tree_->usage(), note()};
    progress.usage.run_time = run_time();
    return progress;
}

std::optional<std::string> Supervisor::note() const {
    if (phase_ == Phase::waiting && shortage_) return "waiting to start: " + *shortage_;
    if (const auto problem = parent_->log_problem()) return "waiting: " + *problem;
    if (phase_ == Phase::cleaning_up) {
        return launch_->run_as ? "it has ended, and its TMPDIR is being removed"
                               : "it has ended, and its log is being written";
    }
    if (phase_ == Phase::lingering && leftovers_) return leftovers_->unfinished();
    if (phase_ != Phase::terminating && phase_ != Phase::killing) return std::nullopt;
    const std::size_t count = parent_->processes().size();
    const std::string left = count == 1 ? "1 process" : fmt::format("{} processes", count);
    if (phase_ == Phase::terminating) {
        return fmt::format("waiting for {} to end after TERM; KILL follows after {}", left,
                           format_duration(limits_.grace));
    }
    return fmt::format(
        "waiting for {} to die after KILL; a disk, a network file system or a "
        "driver may be stuck",
        left);
}

void Supervisor::begin_cleanup() {
    if (tree_->out_of_memory()) {
        executor_cgroup_->mark_dirty();
        if (cause_ == Cause::none) cause_ = Cause::out_of_memory;
    }
    // This count runs from the cgroup's creation, like that of OOM kills, so the cgroup cannot be
    // reused.
    refused_a_fork_ = tree_->was_refused_a_fork();
    if (refused_a_fork_) executor_cgroup_->mark_dirty();
    // A job that something else killed while it was paused leaves its cgroup frozen.
    set_paused(false);
    phase_ = Phase::cleaning_up;
    gone_since_ = Clock::now();
    // On a personal instance the last output waits for its disk without a limit, as results do.
    phase_ends_ = stop_requested_ ? gone_since_ + final_log_timeout : never;
    if (launch_->run_as) phase_ends_ = gone_since_ + cleanup_timeout;
}

// A job holds its booking while it waits, and on a shared instance other users may need that.
bool Supervisor::may_retry(int code) const {
    if (!launch_->run_as) return is_shortage(code);
    return is_shortage(code) && code != ENOSPC && code != EDQUOT &&
           Clock::now() - created_ <
               std::min(limits_.time.value_or(max_shortage_wait), max_shortage_wait);
}

std::optional<Result> Supervisor::finish() {
    const auto outcome = parent_->close(*launch_, Clock::now() >= phase_ends_);
    if (!outcome) return std::nullopt;
    has_left_tmpdir_ = has_left_tmpdir_ || outcome->untidy;
    logs_ = outcome->logs;
    const auto& failure = outcome->failure;
    if (!failure || cause_ != Cause::none || tree_->cpu_time() > max_launch_cpu_time)
        return final_result();

    if (failure->code == ENOMEM && tree_->reached_memory_limit()) {
        // The memory that ran short is the job's own, and waiting would bring no more.
        executor_cgroup_->mark_dirty();
        cause_ = Cause::out_of_memory;
        return final_result();
    }
    const Error error{ErrorKind::system, failure->message};
    const bool bad_cgroup = failure->step == LaunchFailure::Step::cgroup;
    if (bad_cgroup) executor_cgroup_->mark_dirty();
    if (may_retry(failure->code) || (bad_cgroup && !std::exchange(tried_fresh_cgroup_, true))) {
        retry_later(error);
        return std::nullopt;
    }
    return unstarted(JobState::failed, Reason::launch, error.line());
}

Result Supervisor::final_result() const {
    Result result{.state = JobState::failed, .started_at = started_at_, .ended_at = wall_time()};
    if (tree_) {
        const int status = tree_->wait_status().value_or(SIGKILL);
        if (WIFEXITED(status)) result.exit_code = WEXITSTATUS(status);
        if (WIFSIGNALED(status)) result.signal = WTERMSIG(status);
        result.usage = tree_->usage();
        result.usage.run_time = run_time();
    }
    switch (cause_) {
        case Cause::none:
            if (result.exit_code == 0) {
                result.state = JobState::succeeded;
            } else {
                result.reason = result.signal ? Reason::signal : Reason::exit;
            }
            break;
        case Cause::cancelled: result.state = JobState::cancelled; break;
        case Cause::timeout: result.reason = Reason::timeout; break;
        case Cause::cpu_time: result.reason = Reason::cpu_time; break;
        case Cause::out_of_memory:
            result.reason = Reason::out_of_memory;
            if (limits_.memory && tree_->reached_memory_limit()) {
                // The kill usually falls between two samples.
                result.usage.peak_memory = limits_.memory;
            } else {
                result.detail = "the machine, or the cgroup that rmgr runs in, ran out of memory";
            }
            break;
        case Cause::expired:
            result.reason = Reason::lost;
            result.detail = "its lease ran out while its machine could not reach the broker";
            break;
        case Cause::abandoned:
            result.reason = Reason::lost;
            result.detail = "its executor was told to end, as when the machine shuts down";
            break;
    }
    if (tree_) add_details(result);
    return result;
}

void Supervisor::add_details(Result& result) const {
    std::vector<std::string> details;
    const auto add = [&](const std::optional<std::string>& detail) {
        if (detail) details.push_back(*detail);
    };
    add(result.detail);
    add(logs_.problem);
    if (leftovers_ && cause_ == Cause::none) add(leftovers_->failure());
    if (result.state == JobState::succeeded && !details.empty()) {
        result.state = JobState::failed;
        result.reason = Reason::incomplete;
    }
    if (result.state == JobState::failed && details.empty()) {
        if (refused_a_fork_ && limits_.processes)
            add(fmt::format("it reached its limit of {} processes and threads",
                            *limits_.processes));
        if (cause_ == Cause::none) add(full_disk_of(*launch_));
        if (result.reason == Reason::exit && launch_->input == unreadable_input)
            add("if it failed to read its standard input, that is because a job cannot read the "
                "pipe that 'rmgr submit' was given; save the data and use --input FILE");
    }
    if (leftovers_) add(cause_ == Cause::none ? leftovers_->summary() : leftovers_->unfinished());
    if (logs_.cut) add("the middle of its log is left out, because it reached its size limit");
    if (!details.empty()) result.detail = join(details, "; ");
}

}  // namespace rmgr
