#include "cmd/node/executor/stages.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr off_t max_last_line = 300;
constexpr Duration kill_timeout = std::chrono::seconds{5};

std::string last_line_of(int file) {
    ::lseek(file, std::max<off_t>(::lseek(file, 0, SEEK_END) - max_last_line, 0), SEEK_SET);
    const std::string tail = read_all(file).value_or("");
    const std::string_view text = trim(tail);
    return printable(text.substr(text.rfind('\n') + 1));
}

}  // namespace

NodeOutcome epilog_missed(const AttemptKey& key) {
    return {.node_fault = fmt::format(
                "the epilog of job {} did not finish, because its executor was killed", key.job)};
}

Stages::Stages(ProcessHost for_job, ProcessHost for_hooks, const Launch& launch,
               Supervisor::StreamSource streams)
    : for_job_(for_job),
      for_hooks_(for_hooks),
      launch_(&launch),
      streams_(std::move(streams)),
      limits_(launch.limits) {
    begin_from(Stage::prolog);
}

bool Stages::is_needed(Stage stage) const {
    const std::optional<Hooks>& hooks = launch_->hooks;
    switch (stage) {
        case Stage::prolog: return hooks && hooks->prolog;
        case Stage::send:
            return launch_->scratch && launch_->scratch->is_filled &&
                   desired_state_ != DesiredState::cancel && !abandoned_ && !expired_;
        case Stage::job: return !result_;
        case Stage::fetch: return unfetched_.has_value();
        case Stage::clear: return has_scratch_ && !abandoned_;
        case Stage::epilog: break;
    }
    return hooks && hooks->epilog && !abandoned_;
}

bool Stages::begin_from(Stage stage) {
    while (!is_needed(stage)) {
        if (stage == Stage::epilog) return false;
        stage = static_cast<Stage>(static_cast<int>(stage) + 1);
    }
    stage_ = stage;
    const Scratch scratch = launch_->scratch.value_or(Scratch{});
    if (stage == Stage::prolog) begin_hook(launch_->hooks.value().prolog.value());
    if (stage == Stage::epilog) begin_hook(launch_->hooks.value().epilog.value());
    if (stage == Stage::job && launch_->scratch) has_scratch_ = node_outcome_.untidy = true;
    if (stage == Stage::job) begin_job();
    if (stage == Stage::clear) begin_own_program(cleanup_role, {scratch.folder + '/'});
    if (stage == Stage::send) {
        has_scratch_ = node_outcome_.untidy = true;
        begin_own_program(transfer_agent_role, {scratch.folder});
    }
    if (stage == Stage::fetch) {
        std::vector<std::string> words{scratch.folder};
        words.insert(words.end(), scratch.fetch.begin(), scratch.fetch.end());
        begin_own_program(transfer_agent_role, words);
    }
    return true;
}

void Stages::begin_job() {
    // The host file is readable by all, because it holds nothing secret.
    if (const auto& hosts = launch_->hosts) {
        const UniqueFd file{
            ::open(hosts->path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)};
        write_all(file.get(), hosts->text);
    }
    Supervisor& job =
        supervisor_.emplace(*for_job_.parent, *for_job_.executor_cgroup, *launch_, streams_);
    job.change_limits(limits_);
    job.set_shared_cpus(shared_cpus_);
    job.set_desired_state(desired_state_);
    if (abandoned_) job.abandon();
    if (expired_) job.expire();
}

StandardStreams Stages::capture_output() {
    stage_output_.reset(::memfd_create("output", MFD_CLOEXEC));
    if (!stage_output_) throw_failure("cannot capture the output of a hook or a transfer", errno);
    return {{-1, stage_output_.get(), stage_output_.get()}};
}

void Stages::begin_hook(const std::string& program) {
    const Hooks& hooks = launch_->hooks.value();
    hook_deadline_ = Clock::now() + hooks.time + launch_->limits.grace + kill_timeout;
    stage_launch_ = {.key = launch_->key,
                     .command = {program},
                     .cwd = "/",
                     .context = {hooks.environment},
                     .limits = {.time = hooks.time, .grace = launch_->limits.grace}};
    if (result_)
        set_variable(stage_launch_.context.environment, "RM_JOB_STATE", name_of(result_->state));
    supervisor_.emplace(*for_hooks_.parent, *for_hooks_.executor_cgroup, stage_launch_,
                        [this] { return capture_output(); });
}

// The program runs as the job's user, but outside the job's limits on time and memory.
void Stages::begin_own_program(std::string_view role, const std::vector<std::string>& arguments) {
    stage_launch_ = {.key = launch_->key,
                     .command = role_command(role, arguments),
                     .cwd = "/",
                     .context = {.umask = 077},
                     .limits = {.grace = launch_->limits.grace,
                                .cpus = launch_->limits.cpus,
                                .cpu_limit = launch_->limits.cpu_limit,
                                .processes = launch_->limits.processes},
                     .run_as = launch_->run_as,
                     .returned = ReturnedLogs{}};
    if (stage_launch_.run_as) stage_launch_.run_as->tmp_prefix.reset();
    std::ranges::copy_if(launch_->context.environment,
                         std::back_inserter(stage_launch_.context.environment),
                         [](const std::string& entry) { return entry.starts_with("RM_"); });
    if (unfetched_)
        set_variable(stage_launch_.context.environment, "RM_JOB_STATE", name_of(unfetched_->state));
    supervisor_
        .emplace(*for_job_.parent, *for_job_.executor_cgroup, stage_launch_,
                 [this] { return capture_output(); })
        .set_shared_cpus(shared_cpus_);
}

// We cannot kill what a hook runs through sudo, so we stop waiting for it at the deadline.
std::optional<Result> Stages::advance_stage() {
    auto result = current().advance();
    if (result || !is_hook() || Clock::now() < hook_deadline_) return result;
    left_a_child_ = true;
    return Result{.state = JobState::failed, .reason = Reason::timeout};
}

bool Stages::advance() {
    while (auto result = advance_stage()) {
        if (!on_stage_ended(std::move(*result))) return true;
    }
    if (job() == nullptr) return false;
    for (const auto& [number, reach] : std::exchange(signals_, {})) current().signal(number, reach);
    return false;
}

void Stages::on_own_program_ended(Result result) {
    const bool succeeded = result.state == JobState::succeeded;
    if (stage_ == Stage::clear) node_outcome_.untidy = !succeeded || tmpdir_is_left_;
    if (stage_ == Stage::clear || (stage_ == Stage::send && succeeded)) return;
    if (result.state == JobState::failed && result.reason != Reason::lost) {
        result.reason = Reason::transfer;
        if (!result.detail) result.detail = last_line_of(stage_output_.get());
    }
    result_ = std::exchange(unfetched_, std::nullopt).value_or(Result{});
    result_->ended_at = wall_time();
    // A job that had failed keeps its own reason.
    if (succeeded || (result_->state == JobState::failed && result.state == JobState::failed))
        return;
    result_->state = result.state;
    result_->reason = result.reason;
    result_->detail = std::move(result.detail);
}

bool Stages::on_stage_ended(Result result) {
    if (stage_ == Stage::job) {
        if (launch_->hosts) ::unlink(launch_->hosts->path.c_str());
        tmpdir_is_left_ = current().has_left_tmpdir();
        node_outcome_.untidy = node_outcome_.untidy || tmpdir_is_left_;
        const bool fetches = has_scratch_ && !launch_->scratch.value().fetch.empty() &&
                             desired_state_ != DesiredState::cancel && !abandoned_ && !expired_ &&
                             result.reason != Reason::launch;
        (fetches ? unfetched_ : result_) = std::move(result);
    } else if (!is_hook()) {
        on_own_program_ended(std::move(result));
    } else if (result.state == JobState::failed && !abandoned_) {
        node_outcome_.node_fault = describe_fault(result);
    }
    if (stage_ == Stage::epilog) return false;
    if (stage_ == Stage::prolog && node_outcome_.node_fault) {
        node_outcome_.rejected = true;
        result_ = {.state = JobState::failed,
                   .reason = Reason::launch,
                   .detail = node_outcome_.node_fault,
                   .ended_at = wall_time()};
        return false;
    }
    return begin_from(static_cast<Stage>(static_cast<int>(stage_) + 1));
}

std::string Stages::describe_fault(const Result& result) const {
    std::string how = exit_text(result).value_or("failed: " + result.detail.value_or(""));
    if (result.reason == Reason::timeout)
        how = "exceeded its time limit of " +
              format_duration(stage_launch_.limits.time.value_or(Duration{}));
    const std::string last_line = stage_output_ ? last_line_of(stage_output_.get()) : "";
    return fmt::format("the {} of job {} {}{}{}", stage_ == Stage::prolog ? "prolog" : "epilog",
                       launch_->key.job, how, last_line.empty() ? "" : ": ", last_line);
}

// A hook runs to its end whatever happens to the job, because the node could otherwise be left half
// prepared.
void Stages::set_desired_state(DesiredState desired_state, const std::optional<Limits>& limits) {
    if (desired_state_ != DesiredState::cancel) desired_state_ = desired_state;
    if (limits) limits_ = *limits;
    if (desired_state == DesiredState::cancel && (stage_ == Stage::send || stage_ == Stage::fetch))
        current().set_desired_state(desired_state);
    if (job() == nullptr) return;
    if (limits) current().change_limits(*limits);
    current().set_desired_state(desired_state);
}

void Stages::signal(int signal, SignalReach reach) {
    if (stage_ < Stage::job) signals_.emplace_back(signal, reach);
    if (job() != nullptr) current().signal(signal, reach);
}

void Stages::set_shared_cpus(const RangeSet& cpus) {
    shared_cpus_ = cpus;
    if (job() != nullptr) current().set_shared_cpus(cpus);
}

void Stages::abandon() {
    abandoned_ = true;
    current().abandon();
}

void Stages::expire() {
    if (!std::exchange(expired_, true) && !is_hook() && stage_ != Stage::clear) current().expire();
}

Progress Stages::progress() {
    if (job() != nullptr) return current().progress();
    constexpr auto notes = name_list("waiting to start: the prolog is running",
                                     "waiting to start: its files are being sent", "",
                                     "it has ended, and its files are being fetched",
                                     "it has ended, and its scratch directory is being removed",
                                     "it has ended, and the epilog is running");
    return {.note = std::string{notes.at(static_cast<std::size_t>(stage_))}};
}

}  // namespace rmgr
