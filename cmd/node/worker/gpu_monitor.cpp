#include "cmd/node/worker/gpu_monitor.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/gpu/cards.hpp"
#include "exec/process/processes.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// After the first timeout we report that the driver is late. We still wait for the final one,
// because a cold driver with many cards is slow.
constexpr Duration first_timeout = 4s;
constexpr Duration final_timeout = 2min;
// An idle probe outlasts the broker's pause between queries, because starting the driver is slow.
constexpr Duration idle_timeout = 5s;

constexpr std::string_view topic = "gpu";

Error no_answer() {
    return {ErrorKind::timeout, "NVIDIA's driver does not answer",
            "try again in a minute; if 'nvidia-smi' hangs too, fix that and run 'rmgr restart'"};
}

// A card that is near none or all of our threads is attached to the machine as a whole.
void attach(Gpu& gpu, const RangeSet& near_cpus, const std::vector<Thread>& threads) {
    for (std::int64_t index = 0; const Thread& thread : threads) {
        if (near_cpus.contains(thread.id)) {
            if (gpu.count == 0) gpu.first = index;
            gpu.count = index - gpu.first + 1;
        }
        ++index;
    }
    if (gpu.count == std::ssize(threads)) gpu.count = 0;
}

}  // namespace

GpuMonitor::GpuMonitor(Loop& loop, std::string spool, std::function<Link*()> broker)
    : loop_(&loop),
      spool_(std::move(spool)),
      broker_(std::move(broker)),
      timer_(loop, [this] { on_timer(); }) {}

void GpuMonitor::discover(Machine& machine) {
    machine_ = &machine;
    discovering_ = may_have_nvidia_cards();
    if (discovering_) ask();
}

void GpuMonitor::read() {
    if (discovering_) return;
    if (late_) report(no_answer());
    if (!asking_) ask();
}

void GpuMonitor::ask() {
    asking_ = true;
    timer_.start(first_timeout);
    ask_again_ = exit_watcher_.has_value();
    if (ask_again_) return;
    if (!peer_) {
        try {
            auto [ours, theirs] = socket_pair();
            probe_ = spawn_self({std::string{gpu_probe_role}, spool_},
                                std::array{-1, STDOUT_FILENO, STDERR_FILENO, theirs.get()});
            peer_.emplace(*loop_, std::move(ours),
                          Peer::Handlers{[this](const Frame& frame) { on_frame(frame); },
                                         [this](const auto&) {
                                             fail({ErrorKind::system, "NVIDIA's library crashed"});
                                         }});
        } catch (const Error& error) {
            fail(error);
            return;
        }
    }
    discovering_ ? peer_->send(CardQuery{}) : peer_->send(GpuQuery{});
}

void GpuMonitor::on_frame(const Frame& frame) {
    if (frame.is<CardList>()) {
        take(frame.as<CardList>());
    } else if (Link* broker = broker_()) {
        broker->send(frame.as<GpuReadings>());
    }
    discovering_ = asking_ = late_ = false;
    timer_.start(machine_->topology.gpus.empty() ? Duration{} : idle_timeout);
}

void GpuMonitor::on_timer() {
    if (!asking_) {
        stop_probe();
    } else if (std::exchange(late_, true)) {
        fail(no_answer());
    } else {
        report(no_answer());
        timer_.start(final_timeout);
    }
}

void GpuMonitor::take(const CardList& list, const std::string& remedy) {
    Topology& topology = machine_->topology;
    for (auto [gpu, near_cpus] : list.cards) {
        attach(gpu, near_cpus, topology.threads);
        topology.gpus.push_back(std::move(gpu));
    }
    std::erase_if(machine_->not_enforced, [](const Limitation& old) { return old.topic == topic; });
    if (!list.problems.empty()) {
        machine_->not_enforced.push_back(
            {std::string{topic}, "GPUs are left out: " + join(list.problems, ", "),
             remedy.empty() ? "check the output of 'nvidia-smi', then run 'rmgr restart'"
                            : remedy});
    }
    if (Link* broker = broker_()) broker->send(GpusFound{*machine_});
}

void GpuMonitor::report(const Error& problem) {
    if (discovering_) {
        take({.problems = {problem.what()}}, problem.hint());
    } else if (Link* broker = broker_()) {
        broker->send(GpuReadings{.problem = problem.what()});
    }
}

void GpuMonitor::fail(const Error& problem) {
    if (asking_) report(problem);
    discovering_ = asking_ = late_ = ask_again_ = false;
    timer_.stop();
    stop_probe();
}

void GpuMonitor::stop_probe() {
    peer_.reset();
    if (!probe_.pidfd || exit_watcher_) return;
    send_signal(probe_.pidfd.get(), SIGKILL);
    exit_watcher_.emplace(*loop_, probe_.pidfd.get(), [this] { reap(); });
}

void GpuMonitor::reap() {
    ::waitpid(probe_.pid, nullptr, WNOHANG);
    exit_watcher_.reset();
    probe_ = {};
    if (ask_again_) ask();
}

}  // namespace rmgr
