// The worker process: gives the broker's launches to executors, and passes on what each side says
// about an attempt. It keeps nothing that the next worker could not find in the spool.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <map>

#include "cmd/wire/stream.hpp"
#include "cmd/worker/executor_pool.hpp"
#include "cmd/worker/executor_protocol.hpp"
#include "cmd/worker/worker_main.hpp"
#include "exec/cgroup/setup.hpp"
#include "exec/daemon.hpp"
#include "exec/hardware.hpp"
#include "exec/systemd.hpp"

namespace rmgr {
namespace {

constexpr int broker_fd = 3;
// For idle executors to exit. One that is stopped must not hold us.
constexpr Duration exit_patience = std::chrono::seconds{2};

// An attempt costs us one descriptor. It also costs the user two processes or more, and executors
// must not use up those that their jobs need.
std::int64_t most_attempts() {
    constexpr rlim_t own_descriptors = 32;
    constexpr rlim_t processes_each = 3;
    rlimit files{};
    rlimit processes{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    ::getrlimit(RLIMIT_NPROC, &processes);
    rlim_t most = files.rlim_cur - std::min(files.rlim_cur, own_descriptors);
    if (::getuid() != 0) most = std::min(most, processes.rlim_cur / processes_each);
    return static_cast<std::int64_t>(std::max<rlim_t>(most, 1));
}

// A message that can be queued on a link now, or later.
using Parcel = std::function<void(Link&)>;

// Empty unless the frame is one of `Messages`.
template <class... Messages>
Parcel parcel_of(const Frame& frame) {
    Parcel parcel;
    const auto wrap = [&](const auto& message) {
        parcel = [message, ref = frame.ref(), payload = frame.payload()](Link& link) {
            link.send(message, ref, payload);
        };
    };
    ((frame.is<Messages>() ? wrap(frame.as<Messages>()) : void()), ...);
    return parcel;
}

class Worker {
public:
    Worker(Spool& spool, const CgroupLayout& cgroup)
        : spool_(&spool),
          pool_({&loop_, &spool, cgroup, std::bind_front(&Worker::on_found, this),
                 std::bind_front(&Worker::on_refused, this),
                 std::bind_front(&Worker::on_ended, this),
                 std::bind_front(&Worker::on_executor_message, this)}),
          broker_(std::in_place, loop_, UniqueFd{broker_fd},
                  Peer::Handlers{std::bind_front(&Worker::on_order, this),
                                 [this](const auto&) { leave(); }}) {
        pool_.open();
    }

    void run(Machine machine) {
        machine_ = std::move(machine);
        const BeforeWaiting settler{loop_, [this] { settle(); }};
        loop_.run();
    }

private:
    struct Attempt {
        ExecutorHandle* executor = nullptr;  // none while it is held back
        std::optional<Wish> wish;
        std::optional<Result> result;
        // All that it takes to start it elsewhere, kept until an executor has spoken of it.
        std::optional<LaunchOrder> order;
        std::vector<Parcel> since_order;
    };

    void settle() {
        if (!greeted_ && broker_ && pool_.accounted_for()) greet();
        if (broker_) dispatch();
        pool_.settle();
        if (broker_) {
            broker_->flush();
        } else if (pool_.wind_down()) {
            loop_.stop();
        }
    }

    void greet() {
        WorkerHello hello{protocol_version, ::getpid(), machine_, spool_->epoch()};
        for (const auto& [key, attempt] : attempts_) hello.attempts.push_back(key);
        broker_->link().send(hello);
        for (const auto& [key, attempt] : attempts_) {
            if (attempt.result) broker_->link().send(ResultReport{key, *attempt.result});
        }
        greeted_ = true;
    }

    void leave() {
        if (!broker_) return;
        broker_.reset();
        exit_timer_.start(exit_patience);
    }

    void dispatch() {
        for (; !held_back_.empty(); held_back_.pop_front()) {
            Attempt& attempt = attempts_.at(held_back_.front());
            attempt.executor = pool_.acquire();
            if (attempt.executor == nullptr) return;
            attempt.executor->launch(attempt.order.value());
            for (const Parcel& parcel : attempt.since_order) parcel(*attempt.executor->link());
        }
    }

    void on_order(const Frame& frame) {
        if (frame.is<LaunchOrder>()) {
            auto order = frame.as<LaunchOrder>();
            const AttemptKey key = order.launch.key;
            if (attempts_.emplace(key, Attempt{.order = std::move(order)}).second)
                held_back_.push_back(key);
            return;
        }
        const auto found = attempts_.find(frame.as<AboutAttempt>().key);
        if (found == attempts_.end()) return;
        auto& [key, attempt] = *found;
        if (!attempt.result) {
            steer(key, attempt, frame);
        } else if (frame.is<ResultStored>()) {
            if (attempt.executor != nullptr) attempt.executor->forget(key);
            attempts_.erase(found);
        }
    }

    void steer(const AttemptKey& key, Attempt& attempt, const Frame& frame) {
        if (frame.is<WishOrder>()) attempt.wish = frame.as<WishOrder>().wish;
        Link* link = attempt.executor != nullptr ? attempt.executor->link() : nullptr;
        if (attempt.executor == nullptr && attempt.wish == Wish::cancel) {
            std::erase(held_back_, key);
            on_ended({key, {.state = JobState::cancelled, .ended_at = wall_time()}});
        } else if (frame.is<ProgressQuery>() && link != nullptr) {
            link->send(ProgressQuery{key}, frame.ref());
        } else if (frame.is<ProgressQuery>()) {
            const std::string note = attempt.executor == nullptr
                                         ? "waiting to start: " + pool_.shortage()
                                         : "its executor is gone; waiting for its processes to die";
            broker_->link().send(ProgressReport{key, {.note = note}}, frame.ref());
        } else if (Parcel parcel = parcel_of<WishOrder, SignalOrder, StreamData, StreamAck,
                                             StreamRewind, Resize>(frame)) {
            if (link != nullptr) parcel(*link);
            if (attempt.order) attempt.since_order.push_back(std::move(parcel));
        }
    }

    bool on_found(ExecutorHandle& executor, const AttemptKey& key) {
        const Attempt& attempt =
            attempts_.try_emplace(key, Attempt{.executor = &executor}).first->second;
        if (attempt.executor != &executor) return false;
        // It may have been made while we could not reach the executor.
        if (attempt.wish && executor.link() != nullptr)
            executor.link()->send(WishOrder{key, *attempt.wish});
        return true;
    }

    void on_refused(const AttemptKey& key) {
        Attempt& attempt = attempts_.at(key);
        attempt.executor = nullptr;
        if (attempt.wish == Wish::cancel) {
            on_ended({key, {.state = JobState::cancelled, .ended_at = wall_time()}});
        } else if (attempt.order) {
            held_back_.push_front(key);
            pool_.back_off("its executor ended before it could start the job");
        } else {
            on_ended({key,
                      {.state = JobState::failed,
                       .reason = Reason::lost,
                       .detail = "its executor was stopped while it started the job",
                       .ended_at = wall_time()}});
        }
    }

    void on_ended(const ResultReport& report) {
        attempts_.at(report.key) = {.executor = attempts_.at(report.key).executor,
                                    .result = report.result};
        if (greeted_ && broker_) broker_->link().send(report);
        pool_.recover();
    }

    void on_executor_message(const Frame& frame) {
        const Parcel parcel = parcel_of<ProgressReport, StreamData, StreamAck>(frame);
        const auto found = attempts_.find(frame.as<AboutAttempt>().key);
        if (!parcel || found == attempts_.end()) return;
        found->second.order.reset();
        found->second.since_order.clear();
        if (greeted_ && broker_) parcel(broker_->link());
    }

    Loop loop_;
    Spool* spool_;
    Machine machine_;
    std::map<AttemptKey, Attempt> attempts_;
    std::deque<AttemptKey> held_back_;
    ExecutorPool pool_;
    std::optional<Peer> broker_;  // none once we are leaving
    bool greeted_ = false;
    Timer exit_timer_{loop_, [this] { loop_.stop(); }};
    SignalWatcher terminator_{loop_, SIGTERM, [this] { leave(); }};
};

}  // namespace

int worker_main(std::span<const std::string> arguments) {
    if (arguments.size() != 1 || ::fcntl(broker_fd, F_SETFD, FD_CLOEXEC) != 0) {
        throw Error{ErrorKind::usage, "only a broker can start a worker"};
    }
    set_process_name("rmgr-worker");
    raise_open_file_limit();
    ::umask(022);  // jobs may read their cgroup's limits; the spool's files have modes of their own
    for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));

    Spool spool{arguments[0]};
    const UniqueFd lock = spool.lock();
    const std::vector<OwnCgroup> own = own_cgroups();
    const CgroupSetup cgroups = set_up_cgroups(own, spool.folder());
    // Its first executor gets ready while we look at the hardware.
    Worker worker{spool, cgroups.instance};

    Machine machine = discover_machine(own);
    machine.most_attempts = most_attempts();
    machine.confinement = cgroups.instance.kind;
    machine.not_enforced = cgroups.not_enforced;
    if (const auto logout = logout_shortfall(own)) machine.not_enforced.push_back(*logout);
    worker.run(std::move(machine));
    remove_if_unused(cgroups.instance);
    return 0;
}

}  // namespace rmgr
