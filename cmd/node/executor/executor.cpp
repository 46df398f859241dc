#include "cmd/node/executor/executor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cmd/api/instance/spool.hpp"
#include "cmd/io/link.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/node/executor/helper_parent.hpp"
#include "cmd/node/executor/journal.hpp"
#include "cmd/node/executor/lease.hpp"
#include "cmd/node/executor/log_relay.hpp"
#include "cmd/node/executor/messages.hpp"
#include "cmd/node/executor/stages.hpp"
#include "cmd/node/executor/stream_relay.hpp"
#include "core/job/roles.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/packed_launch.hpp"
#include "core/messages/worker.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {
namespace {

bool first_process_is_stopped(Supervisor& supervisor) {
    const auto pid = supervisor.first_pid();
    const auto process = pid ? find_process(*pid) : std::nullopt;
    return process && process->stopped;
}

// This result is journaled while a log is still being sent. If the executor is killed then, the
// rest of the log is lost, so the job must not count as succeeded.
Result provisional_result(Result result) {
    if (result.state != JobState::succeeded) return result;
    result.state = JobState::failed;
    result.reason = Reason::lost;
    result.detail = "its executor was killed before all of its log had arrived";
    return result;
}

// These are the indexes of the descriptors in the executor's `poll`. Most jobs use none from
// `client` on.
namespace slot {
constexpr std::size_t signals = 0;
constexpr std::size_t worker = 1;
constexpr std::size_t oom_event_fd = 2;
constexpr std::size_t helper = 3;
constexpr std::size_t agent = 4;
constexpr std::size_t log_pipes = 5;  // two entries
constexpr std::size_t client = 7;
constexpr std::size_t streams = 8;  // three entries
constexpr std::size_t lease = 11;
constexpr std::size_t logs = 12;  // two entries
constexpr std::size_t count = 14;
}  // namespace slot

class Executor {
public:
    Executor(Spool spool, std::string name)
        : spool_(std::move(spool)),
          name_(std::move(name)),
          listener_(inherit_descriptor(executor_listener_fd)),
          journal_(inherit_descriptor(executor_journal_fd)),
          // Signals are blocked rather than ignored, because a job would inherit ignored ones.
          signals_(open_signal_fd(
              {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2})),
          executor_cgroup_(
              read_journal(executor_journal_fd).header.value_or(JournalHeader{}).cgroup) {
        if (executor_cgroup_.layout().shared)
            helper_parent_.emplace(inherit_descriptor(executor_helper_fd), executor_cgroup_);
    }

    void run() {
        ::prctl(PR_SET_CHILD_SUBREAPER, 1);
        executor_cgroup_.prepare();
        link_.emplace(accept_from(listener_.get()));
        connected_ = link_->fd() >= 0;
        while (has_work()) {
            wait();
            advance();
        }
        executor_cgroup_.remove();
        // A connected worker must read the journal to learn which launches were not accepted.
        if (!connected_ && journal_.attempts().empty()) spool_.remove(name_);
        ::unlink(spool_.socket(name_).c_str());
    }

private:
    // The attempt that the executor works on, from its launch until its result can be reported.
    struct Current {
        AttemptKey key;
        std::optional<StreamRelay> relay;
        std::optional<LogRelay> logs;
        std::optional<Stages> stages;
        std::optional<Result> result;
        std::optional<NodeOutcome> node_outcome;
        bool recorded_early = false;  // the job's result was journaled before the epilog
        bool awaits_log = false;      // the provisional result is in the journal
        bool journaled = false;
    };

    struct Unstored {
        ResultReport report;
        bool journaled = false;
    };

    bool has_work() {
        if (leaving_) return current_ && current_->stages;
        // A result that could not be journaled exists only in this process, which must therefore
        // stay.
        return current_ || connected_ || !std::ranges::all_of(unstored_, &Unstored::journaled) ||
               accept_worker();
    }

    void wait() {
        Supervisor* supervisor =
            current_ && current_->stages ? &current_->stages->current() : nullptr;
        std::array<pollfd, slot::count> fds{};
        fds.fill({.fd = -1});
        fds[slot::signals] = {signals_.get(), POLLIN};
        fds[slot::worker] = connected_ ? link_->interest() : pollfd{listener_.get(), POLLIN};
        if (supervisor != nullptr) fds[slot::oom_event_fd] = {supervisor->oom_event_fd(), POLLIN};
        std::ranges::copy(direct_parent_.poll_fds(), &fds[slot::log_pipes]);
        auto deadline = supervisor != nullptr ? supervisor->deadline() : Clock::time_point::max();
        if (helper_parent_) {
            std::ranges::copy(helper_parent_->poll_fds(), &fds[slot::helper]);
            deadline = std::min(deadline, helper_parent_->deadline());
        }

        const bool leased = supervisor != nullptr && launch_.leased;
        if (leased) fds[slot::lease] = {lease_watch_.timer_fd(), POLLIN};
        const bool returns_logs = current_ && current_->logs;
        if (returns_logs) {
            std::ranges::copy(current_->logs->poll_fds(), &fds[slot::logs]);
            deadline = std::min(deadline, current_->logs->deadline());
        }
        const bool attached = current_ && current_->relay;
        if (attached) {
            fds[slot::client] = {current_->relay->client_pidfd(), POLLIN};
            std::ranges::copy(current_->relay->poll_fds(), &fds[slot::streams]);
        }

        const std::size_t count = attached || leased || returns_logs ? slot::count : slot::client;
        const bool is_ready =
            poll_until(std::span{fds}.first(count),
                       deadline == Clock::time_point::max() ? Deadline{} : deadline);
        // No signal reports that another process's child has stopped, so each sample checks for it.
        const bool may_have_stopped =
            fds[slot::signals].revents != 0 || (helper_parent_ && !is_ready);
        if (fds[slot::signals].revents != 0) read_signals();
        if (attached && supervisor != nullptr && may_have_stopped)
            current_->relay->set_stopped(first_process_is_stopped(*supervisor));
        if (fds[slot::oom_event_fd].revents != 0 && supervisor != nullptr)
            supervisor->on_oom_event();
        if (fds[slot::log_pipes].revents != 0 || fds[slot::log_pipes + 1].revents != 0)
            direct_parent_.on_ready();
        if (helper_parent_)
            helper_parent_->on_ready(fds[slot::helper].revents != 0, fds[slot::agent].revents != 0);
        if (attached && fds[slot::client].revents != 0) cancel_for_lost_client(*current_);
        if (fds[slot::worker].revents == 0) return;
        if (connected_) {
            read_orders();
        } else {
            accept_worker();
        }
    }

    void read_signals() {
        std::array<signalfd_siginfo, 8> received{};
        if (::read(signals_.get(), received.data(), sizeof received) <= 0) return;
        if (std::ranges::count(received, std::uint32_t{SIGTERM}, &signalfd_siginfo::ssi_signo) == 0)
            return;
        leaving_ = true;
        if (current_ && current_->stages) current_->stages->abandon();
    }

    bool accept_worker() {
        UniqueFd socket = accept_from(listener_.get());
        if (!socket) return false;
        link_.emplace(std::move(socket));
        connected_ = true;
        link_->send(ExecutorHello{executor_protocol_version, journal_.attempts()});
        for (const Unstored& each : unstored_) link_->send(each.report);
        link_->flush();
        return true;
    }

    void read_orders() {
        try {
            // The socket stays open after the end of input, so that a worker which has told us to
            // exit sees it close only when we are gone.
            connected_ = link_->fill();
            while (const auto frame = link_->next()) handle_order(*frame);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::protocol) throw;
            link_.reset();
            connected_ = false;
        }
    }

    void handle_order(const Frame& frame) {
        if (frame.is<LaunchOrder>()) {
            start_attempt(frame.as<LaunchOrder>());
        } else if (frame.is<ForgetOrder>()) {
            forget(frame.as<ForgetOrder>());
        } else if (frame.is<SharedCpusOrder>()) {
            set_shared_cpus(frame.as<SharedCpusOrder>().cpus);
        } else if (current_ && current_->key == frame.as<AboutAttempt>().key) {
            handle_attempt_order(*current_, frame);
        }
    }

    void forget(const ForgetOrder& order) {
        for (const AttemptKey& key : order.attempts) {
            const auto stored = [&](const Unstored& each) { return each.report.key == key; };
            if (std::erase_if(unstored_, stored) > 0) journal_.forget(key);
        }
    }

    void set_shared_cpus(const RangeSet& cpus) {
        shared_cpus_ = cpus == affinity_of() ? RangeSet{} : cpus;
        if (current_ && current_->stages) current_->stages->set_shared_cpus(shared_cpus_);
        link_->send(MoveReport{});
    }

    void handle_attempt_order(Current& current, const Frame& frame) {
        if (frame.is<DesiredStateOrder>()) {
            const auto order = frame.as<DesiredStateOrder>();
            if (current.stages)
                current.stages->set_desired_state(order.desired_state, order.limits);
            if (current.relay && order.desired_state == DesiredState::cancel)
                current.relay->cancel();
            if (current.logs && order.desired_state == DesiredState::cancel) current.logs->cancel();
            if (current.relay)
                current.relay->set_paused(order.desired_state == DesiredState::pause);
        } else if (frame.is<SignalOrder>()) {
            const auto order = frame.as<SignalOrder>();
            if (current.stages) current.stages->signal(static_cast<int>(order.signal), order.reach);
        } else if (frame.is<ProgressQuery>()) {
            const Progress progress =
                current.stages
                    ? current.stages->progress()
                    : Progress{.note =
                                   current.logs
                                       ? "it has ended; its log is waiting for the machine that "
                                         "submitted it, which is unreachable or has a full disk"
                                       : "it has ended, and is waiting for 'rmgr run' to read its "
                                         "output"};
            link_->send(ProgressReport{current.key, progress}, frame.ref());
        } else {
            if (current.relay) current.relay->receive(frame);
            if (current.logs) current.logs->receive(frame);
        }
    }

    void start_attempt(LaunchOrder order) {
        if (current_) throw Error{ErrorKind::protocol, "a launch arrived while a job was running"};
        unpack_over(launch_, std::move(order));
        // An executor refuses a launch by exiting. The worker then sees in the journal that the
        // attempt never started.
        leaving_ = leaving_ ||
                   !journal_.accept({launch_.key, wall_time(), mark_of(launch_.context.environment),
                                     launch_.hooks && launch_.hooks->epilog});
        if (leaving_) return;

        current_ = std::make_unique<Current>();
        Current& current = *current_;
        current.key = launch_.key;
        if (launch_.attachment) current.relay.emplace(launch_, *launch_.attachment);
        if (launch_.returned) current.logs.emplace(launch_, spool_.folder());
        current.stages.emplace(host_for(launch_), Stages::ProcessHost{&direct_parent_, &no_cgroup_},
                               launch_, [&current] {
                                   const StandardStreams streams =
                                       current.relay ? current.relay->open() : StandardStreams{};
                                   return current.logs ? current.logs->open(streams) : streams;
                               });
        current.stages->set_shared_cpus(shared_cpus_);
        if (current.relay && current.relay->client_is_gone()) cancel_for_lost_client(current);
        // A signal that directly follows the launch must find a process.
        supervise(current);
    }

    // A shared instance's own tasks run without a cgroup, because only the launcher can enter one.
    Stages::ProcessHost host_for(const Launch& launch) {
        if (!helper_parent_) return {&direct_parent_, &executor_cgroup_};
        if (launch.run_as) return {&*helper_parent_, &executor_cgroup_};
        return {&direct_parent_, &no_cgroup_};
    }

    // The broker also cancels such a job, but it may be down.
    static void cancel_for_lost_client(Current& current) {
        if (!current.relay) return;
        current.relay->on_client_gone();
        if (current.stages) current.stages->set_desired_state(DesiredState::cancel);
        current.relay->cancel();
    }

    void supervise(Current& current) {
        if (!current.stages) return;
        if (launch_.leased && lease_watch_.has_expired()) current.stages->expire();
        if (!current.stages->advance()) {
            const std::optional<Result>& early = current.stages->result();
            if (!early || current.recorded_early) return;
            const bool has_epilog = launch_.hooks && launch_.hooks->epilog;
            current.recorded_early = journal_.record(
                current.key, current.logs ? provisional_result(*early) : *early,
                has_epilog ? epilog_missed(current.key) : NodeOutcome{.untidy = true});
            return;
        }
        current.result = current.stages->result().value();
        if (current.stages->node_outcome() != NodeOutcome{})
            current.node_outcome = current.stages->node_outcome();
        leaving_ = leaving_ || current.stages->has_left_a_child();
        current.stages.reset();
        if (current.logs) current.logs->finish();
        if (!current.relay) return;
        current.relay->finish();
        current.result->streamed = current.relay->streamed();
        if (current.result->state == JobState::cancelled && current.relay->client_is_gone()) {
            current.result->detail = client_went_away;
        }
        if (current.result->state == JobState::failed && !current.relay->error_tail().empty()) {
            current.result->error_tail = current.relay->error_tail();
        }
    }

    void advance() {
        if (helper_parent_) helper_parent_->on_deadline();
        const bool retired = current_ && advance(*current_);
        if (connected_) link_->flush();
        if (!retired) return;
        current_.reset();
        executor_cgroup_.release();
    }

    // Returns true once the attempt is over and only its result has to be kept.
    bool advance(Current& current) {
        supervise(current);
        if (current.relay) {
            current.relay->pump();
            if (connected_) current.relay->transmit(*link_);
        }
        if (current.logs) {
            current.logs->pump();
            if (connected_) current.logs->transmit(*link_);
        }
        if (!current.result) return false;
        if (current.logs && !current.logs->is_complete()) {
            current.awaits_log = current.awaits_log ||
                                 journal_.record(current.key, provisional_result(*current.result),
                                                 current.node_outcome);
            return false;
        }
        current.journaled = current.journaled ||
                            journal_.record(current.key, *current.result, current.node_outcome);
        if (current.relay && !current.relay->is_complete()) return false;
        unstored_.push_back({{current.key, std::move(*current.result), {}, current.node_outcome},
                             current.journaled});
        if (connected_) link_->send(unstored_.back().report);
        return true;
    }

    Spool spool_;
    std::string name_;
    // This member is destroyed last, because a worker takes the closed socket to mean that we are
    // gone.
    std::optional<Link> link_;
    UniqueFd listener_;
    Journal journal_;
    UniqueFd signals_;
    ExecutorCgroup executor_cgroup_;
    LeaseWatch lease_watch_{spool_.folder()};
    ExecutorCgroup no_cgroup_{{}};
    DirectParent direct_parent_;
    std::optional<HelperParent> helper_parent_;
    Launch launch_;         // the last launch, whose environment the next may inherit
    RangeSet shared_cpus_;  // empty means all of our CPUs
    bool connected_ = false;
    bool leaving_ = false;
    std::unique_ptr<Current> current_;
    std::vector<Unstored> unstored_;
};

}  // namespace

int executor_main(std::span<const std::string> arguments) {
    if (arguments.size() != 2) throw role_misused();
    set_process_name("rmgr-executor");
    try {
        Executor{Spool{arguments[0]}, arguments[1]}.run();
    } catch (const HelperLink::HelperGone& gone) {
        throw Error{ErrorKind::system, gone.what(), "the job that it was running is lost"};
    }
    return 0;
}

}  // namespace rmgr
