#include "cmd/node/executor/helper_parent.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "core/base/text.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/packed_launch.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;
using launcher::Report;

constexpr Duration idle_time = 1s;  // an idle agent is stopped after this time
constexpr Duration timeout = 1s;    // how long an agent may take to start a job, or to die
// A process that has left the cgroup, or has another parent, ends without any report.
constexpr Duration recount_interval = 100ms;
constexpr std::size_t max_report_size = mib;

JobParent::Failure explain(const Report& refusal, const std::string& user) {
    const auto failed = [&](std::string_view action, std::string hint = {}) {
        return JobParent::Failure{
            .step = refusal.step == Report::Step::cgroup ? LaunchFailure::Step::cgroup
                                                         : LaunchFailure::Step::session,
            .code = refusal.value,
            .message = system_failure(action, refusal.value, std::move(hint)).line()};
    };
    switch (refusal.step) {
        case Report::Step::account:
            return {.message =
                        "the account " + in_quotes(user) + " does not exist on this machine"};
        case Report::Step::policy:
            return {.message = "the launcher may not run jobs as " + in_quotes(user) +
                               "; root can permit that with the broker's --allow option"};
        case Report::Step::devices:
            return failed("cannot block its access to other jobs' GPUs",
                          "the launcher needs permission to set a cgroup's device filter");
        case Report::Step::cgroup: return failed("cannot enter the job's cgroup");
        case Report::Step::identity: return failed("cannot become " + in_quotes(user));
        case Report::Step::program:
            return failed("cannot run rmgr as " + in_quotes(user),
                          "every user must be able to execute it");
        case Report::Step::fork: break;
    }
    return failed("cannot create the job's process");
}

}  // namespace

HelperParent::HelperParent(UniqueFd helper, ExecutorCgroup& executor_cgroup)
    : helper_(std::move(helper), executor_cgroup.layout()), executor_cgroup_(&executor_cgroup) {
    executor_cgroup.on_removal([this] { stop_agent(); });
}

// A new agent gets a new cgroup, because closed devices cannot be opened again.
void HelperParent::prepare(const Launch& launch) {
    const RunAs& wanted = launch.run_as.value();
    if (!agent_ || !agent_->link || agent_->attached || launch.has_piped_streams() ||
        agent_->run_as.user != wanted.user ||
        agent_->run_as.closed_devices != wanted.closed_devices) {
        executor_cgroup_->mark_dirty_if_used();
    }
}

void HelperParent::start_agent(const Launch& launch, const StandardStreams& streams) {
    const UniqueFd null = open_control("/dev/null", O_RDWR);
    auto [ours, theirs] = socket_pair();
    const auto [in, out, error] = streams.descriptors;
    std::array descriptors{in, out, error, theirs.get()};
    std::ranges::replace(descriptors, -1, null.get());
    helper_.start_agent(launch.run_as.value(), descriptors);
    agent_.emplace(launch.run_as.value(), launch.has_piped_streams(),
                   Link{std::move(ours), max_report_size});
    // The wait is short, because the helper only has to fork before it answers.
    while (agent_ && agent_->pid == 0) {
        if (const auto report = helper_.next_report(timeout)) take(*report);
    }
}

void HelperParent::start(const Launch& launch, const StandardStreams& streams, const Cgroup& cgroup,
                         const Placement& affinity) {
    if (agent_ && !agent_->link)
        throw_failure("the job agent of an earlier job has not exited yet", EAGAIN);
    job_ = {.cgroup = &cgroup};
    if (!agent_) start_agent(launch, streams);
    job_.stage = Job::Stage::starting;
    last_change_ = Clock::now();
    if (!agent_ || !agent_->link) return;

    AgentLaunch request{{launch}, affinity};
    request.order.launch.hooks.reset();
    inherit_from(agent_->environment, request.order);
    agent_->link->send(request);
    agent_->link->flush();
}

void HelperParent::stop_agent() {
    // Everything else in the cgroup is killed too, because only the helper can signal it.
    std::vector<pid_t> all = members_of(executor_cgroup_->layout().folders.front().path);
    if (agent_) {
        agent_->link.reset();
        all.push_back(agent_->pid);
    }
    if (all.empty()) return;
    helper_.signal(all, SIGKILL);
    thaw(executor_cgroup_->layout());
    for (const auto end = Clock::now() + timeout; agent_ && Clock::now() < end;) {
        if (const auto report = helper_.next_report(timeout)) take(*report);
    }
}

std::array<pollfd, 2> HelperParent::poll_fds() const {
    return {pollfd{helper_.fd(), POLLIN},
            agent_ && agent_->link ? agent_->link->interest() : pollfd{.fd = -1}};
}

void HelperParent::on_ready(bool helper, bool agent) {
    if (agent) read_agent();
    // Reading one report at a time saves the system call that would find no more.
    if (const auto report = helper ? helper_.next_report() : std::nullopt) take(*report);
}

void HelperParent::take(const Report& report) {
    last_change_ = Clock::now();
    if (report.kind == Report::Kind::started) {
        agent_.value().pid = report.pid;
        helper_pid_ = report.value;
    } else if (report.kind == Report::Kind::refused) {
        job_.failure = explain(report, agent_.value().run_as.user);
        if (report.step == Report::Step::fork) agent_.reset();
    } else if (agent_ && report.pid == agent_->pid) {
        read_agent();  // it may have sent a last report
        agent_.reset();
    } else {
        job_.exits.push_back(report);
    }
}

void HelperParent::read_agent() {
    if (!agent_ || !agent_->link) return;
    bool open = false;
    try {
        agent_->link->flush();
        open = agent_->link->fill();
        while (const auto frame = agent_->link->next()) {
            if (frame->is<ActivityReport>()) {
                job_.activity = frame->as<ActivityReport>().trees;
                job_.awaits_activity = false;
            } else {
                take(frame->as<AgentReport>());
            }
        }
    } catch (const Error&) {
        open = false;
    }
    if (open) return;
    agent_->link.reset();
    // Otherwise the agent would stay in the job's cgroup for ever.
    helper_.signal(std::array{agent_->pid}, SIGKILL);
}

void HelperParent::take(const AgentReport& report) {
    if ((job_.stage != Job::Stage::starting && job_.stage != Job::Stage::cleaning_up) ||
        report.pid.value_or(2) < 2) {
        throw Error{ErrorKind::protocol, "the job agent sent an unexpected report"};
    }
    if (report.failure) job_.failure = report.failure;
    if (job_.stage == Job::Stage::cleaning_up) {
        job_.stage = Job::Stage::clean;
        job_.logs = report.logs;
        return;
    }
    job_.stage = Job::Stage::running;
    job_.first = report.pid;
    job_.first_ended = !report.pid;
}

void HelperParent::await_start() {
    if (!std::exchange(job_.awaited, true))
        await_agent([this] { return job_.stage == Job::Stage::starting; });
}

// Only the job's owner can see a process's descriptors, so the agent is asked. A false answer can
// only end that owner's job, or keep it running within its limits.
std::vector<TreeActivity> HelperParent::activity(const ActivityQuery& query) {
    if (agent_ && agent_->link && !std::exchange(job_.awaits_activity, true)) {
        agent_->link->send(query);
        agent_->link->flush();
        await_agent([this] { return job_.awaits_activity; });
        if (!job_.awaits_activity) return std::move(job_.activity);
    }
    return activity_of(query, job_.first.value_or(0));
}

void HelperParent::await_agent(const std::function<bool()>& is_waiting) {
    const auto end = Clock::now() + timeout;
    while (is_waiting() && agent_ && agent_->link && Clock::now() < end) {
        pollfd ready = poll_fds().back();
        ::poll(&ready, 1, static_cast<int>(timeout / 1ms));
        read_agent();
    }
}

std::optional<JobParent::ProcessExit> HelperParent::reap() {
    while (helper_.has_report()) take(helper_.next_report().value());
    if (job_.stage == Job::Stage::starting) {
        if (agent_) return std::nullopt;  // the agent has not yet reported the first process
        // The agent died before it reported. The processes that it had started by then are the job.
        const std::vector<pid_t> alive = pids();
        while (const auto report = helper_.next_report()) take(*report);
        job_.stage = Job::Stage::running;
        if (!alive.empty()) job_.first = alive.front();
        if (!job_.exits.empty()) job_.first = job_.exits.front().pid;
        job_.first_ended = !job_.first;
        if (!job_.first && !job_.failure)
            job_.failure = {.step = LaunchFailure::Step::cgroup,
                            .message = "the process that was to start it was killed"};
    }
    if (!job_.exits.empty()) {
        const Report report = job_.exits.front();
        job_.exits.pop_front();
        job_.first_ended = job_.first_ended || report.pid == job_.first;
        return ProcessExit{report.pid == job_.first, report.value, report.used, report.pid};
    }
    if (job_.stage == Job::Stage::running && job_.first_ended) {
        // A dead agent is still counted until the helper has reaped it.
        const bool alone = agent_ && job_.cgroup->process_count() == 1 && agent_->link;
        job_.gone = alone || pids().empty();
        last_change_ = Clock::now();
    }
    return std::nullopt;
}

std::vector<pid_t> HelperParent::pids() const {
    std::vector<pid_t> found = members_of(executor_cgroup_->layout().folders.front().path);
    if (agent_) std::erase(found, agent_->pid);
    // The user's systemd may have moved the first process out of the cgroup.
    if (job_.first && !job_.first_ended && std::ranges::count(found, *job_.first) == 0)
        found.push_back(*job_.first);
    return found;
}

std::vector<Process> HelperParent::processes() const {
    std::vector<Process> found;
    // /proc may hide other users' processes.
    for (const pid_t pid : pids()) found.push_back(find_process(pid).value_or(Process{pid}));
    std::ranges::sort(found, {}, [](const Process& process) {
        return std::pair{process.start_tick, process.pid};
    });
    return found;
}

void HelperParent::signal(std::span<const Process> processes, int signal) {
    std::vector<pid_t> numbers(processes.size());
    std::ranges::transform(processes, numbers.begin(), &Process::pid);
    helper_.signal(numbers, signal);
}

void HelperParent::signal_first(int signal) {
    if (job_.first && !job_.first_ended) helper_.signal(std::array{*job_.first}, signal);
}

void HelperParent::kill_all(const CgroupLayout& /*cgroup*/) {
    std::vector<pid_t> all = pids();
    // An agent that has reported the start is spared, because it has to clean up.
    if (agent_ && job_.stage == Job::Stage::starting) all.push_back(agent_->pid);
    if (helper_.signal(all, SIGKILL) > 0 || helper_.has_report() || !job_.exits.empty()) return;
    job_.first_ended = true;  // the agent named a process that was never the job's
}

std::optional<JobParent::Outcome> HelperParent::close(const Launch& launch, bool give_up) {
    const bool can_answer = agent_ && agent_->link;
    if (job_.stage == Job::Stage::running && can_answer) {
        job_.stage = Job::Stage::cleaning_up;
        agent_->link->send(CleanupOrder{});
        agent_->link->flush();
    }
    if (job_.stage == Job::Stage::cleaning_up && can_answer && !give_up) return std::nullopt;

    const bool is_clean = job_.stage == Job::Stage::clean;
    if (!is_clean || launch.has_piped_streams()) executor_cgroup_->mark_dirty();
    const Job job = std::exchange(job_, {});
    last_change_ = Clock::now();
    return Outcome{job.failure, !is_clean && launch.run_as.value().tmp_prefix, job.logs};
}

Clock::time_point HelperParent::deadline() const {
    if (helper_.has_report() || (job_.stage == Job::Stage::running && !job_.exits.empty()))
        return {};
    if (job_.stage == Job::Stage::none && agent_) return last_change_ + idle_time;
    if (job_.stage == Job::Stage::running && job_.first_ended)
        return last_change_ + recount_interval;
    if (awaits_agent()) return last_change_ + timeout;
    return Clock::time_point::max();
}

bool HelperParent::awaits_agent() const {
    return agent_ && (job_.stage == Job::Stage::starting || job_.stage == Job::Stage::cleaning_up);
}

void HelperParent::on_deadline() {
    while (helper_.has_report()) take(helper_.next_report().value());
    if (awaits_agent() && Clock::now() >= deadline()) {
        // A job that stops all of its user's processes stops the agent too.
        helper_.signal(std::array{agent_.value().pid}, SIGCONT);
        last_change_ = Clock::now();
    }
    if (job_.stage != Job::Stage::none || !agent_ || Clock::now() < deadline()) return;
    executor_cgroup_->mark_dirty();
    executor_cgroup_->release();
    executor_cgroup_->prepare();
    last_change_ = Clock::now();
}

}  // namespace rmgr
