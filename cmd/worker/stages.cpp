#include "cmd/worker/stages.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/environment.hpp"
#include "core/text.hpp"

namespace rmgr {
namespace {

constexpr off_t longest_reason = 300;
constexpr Duration time_to_die = std::chrono::seconds{5};

std::string last_line_of(int file) {
    ::lseek(file, std::max<off_t>(::lseek(file, 0, SEEK_END) - longest_reason, 0), SEEK_SET);
    const std::string tail = read_all(file).value_or("");
    const std::string_view text = trim(tail);
    return printable(text.substr(text.rfind('\n') + 1));
}

}  // namespace

Aftermath epilog_missed(const AttemptKey& key) {
    return {.node_fault = fmt::format(
                "the epilog of job {} did not run to its end, because its executor was killed",
                key.job)};
}

Stages::Stages(Stand for_job, Stand for_hooks, const Launch& launch,
               Supervisor::StreamSource streams)
    : for_job_(for_job),
      for_hooks_(for_hooks),
      launch_(&launch),
      streams_(std::move(streams)),
      limits_(launch.limits) {
    if (launch.hooks && launch.hooks->prolog) {
        begin_hook(Stage::prolog, *launch.hooks->prolog);
    } else {
        begin_job();
    }
}

void Stages::begin_job() {
    stage_ = Stage::job;
    Supervisor& job = supervisor_.emplace(*for_job_.parent, *for_job_.lease, *launch_, streams_);
    job.change_limits(limits_);
    job.share(shared_cpus_);
    job.wish(wish_);
}

void Stages::begin_hook(Stage stage, const std::string& program) {
    const Hooks& hooks = launch_->hooks.value();
    stage_ = stage;
    hook_given_up_ = Clock::now() + hooks.time + launch_->limits.grace + time_to_die;
    hook_ = {.key = launch_->key,
             .command = {program},
             .cwd = "/",
             .context = {hooks.environment},
             .limits = {.time = hooks.time, .grace = launch_->limits.grace}};
    if (result_) set_variable(hook_.context.environment, "RM_JOB_STATE", name_of(result_->state));
    supervisor_.emplace(*for_hooks_.parent, *for_hooks_.lease, hook_, [this] {
        hook_output_.reset(::memfd_create("hook", MFD_CLOEXEC));
        if (!hook_output_) throw_failure("cannot keep the output of a hook", errno);
        return StandardStreams{{-1, hook_output_.get(), hook_output_.get()}};
    });
}

// What a hook runs through sudo is not ours to kill.
std::optional<Result> Stages::advance_stage() {
    auto result = current().advance();
    if (result || job() != nullptr || Clock::now() < hook_given_up_) return result;
    left_a_child_ = true;
    return Result{.state = JobState::failed, .reason = Reason::timeout};
}

bool Stages::advance() {
    while (auto result = advance_stage()) {
        if (!follow(std::move(*result))) return true;
    }
    if (job() == nullptr) return false;
    for (const auto& [number, whole_tree] : std::exchange(signals_, {}))
        current().signal(number, whole_tree);
    return false;
}

bool Stages::follow(Result result) {
    if (stage_ == Stage::job) {
        aftermath_.untidy = current().is_untidy();
        result_ = std::move(result);
    } else if (result.state == JobState::failed && !abandoned_) {
        aftermath_.node_fault = fault_in(result);
    }
    if (stage_ == Stage::epilog) return false;
    if (stage_ == Stage::prolog && aftermath_.node_fault) {
        aftermath_.turned_away = true;
        result_ = {.state = JobState::failed,
                   .reason = Reason::launch,
                   .detail = aftermath_.node_fault,
                   .ended_at = wall_time()};
        return false;
    }
    if (stage_ == Stage::prolog) {
        begin_job();
        if (abandoned_) current().abandon();
        return true;
    }
    if (abandoned_ || !launch_->hooks || !launch_->hooks->epilog) return false;
    begin_hook(Stage::epilog, *launch_->hooks->epilog);
    return true;
}

std::string Stages::fault_in(const Result& result) const {
    std::string how = "failed: " + result.detail.value_or("");
    if (result.reason == Reason::exit)
        how = fmt::format("exited with {}", result.exit_code.value_or(0));
    if (result.reason == Reason::signal)
        how = fmt::format("was killed by signal {}", result.signal.value_or(0));
    if (result.reason == Reason::timeout)
        how = "ran past its limit of " + format_duration(hook_.limits.time.value_or(Duration{}));
    const std::string said = hook_output_ ? last_line_of(hook_output_.get()) : "";
    return fmt::format("the {} of job {} {}{}{}", stage_ == Stage::prolog ? "prolog" : "epilog",
                       launch_->key.job, how, said.empty() ? "" : ": ", said);
}

// A hook runs to its end whatever becomes of the job, or the node could be left half prepared.
void Stages::wish(Wish wish, const std::optional<Limits>& limits) {
    if (wish_ != Wish::cancel) wish_ = wish;
    if (limits) limits_ = *limits;
    if (job() == nullptr) return;
    if (limits) current().change_limits(*limits);
    current().wish(wish);
}

void Stages::signal(int signal, bool whole_tree) {
    if (stage_ == Stage::prolog) signals_.emplace_back(signal, whole_tree);
    if (job() != nullptr) current().signal(signal, whole_tree);
}

void Stages::share(const RangeSet& cpus) {
    shared_cpus_ = cpus;
    if (job() != nullptr) current().share(cpus);
}

void Stages::abandon() {
    abandoned_ = true;
    current().abandon();
}

Progress Stages::progress() {
    if (job() != nullptr) return current().progress();
    return {.note = stage_ == Stage::prolog ? "waiting to start: the prolog runs"
                                            : "it has ended, and the epilog runs"};
}

}  // namespace rmgr
