#include "core/control/system_tasks/task_launches.hpp"

#include <array>

#include "core/control/launch/node_setup.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "core/shell/shell_line.hpp"

namespace rmgr::control {
namespace {

constexpr Duration pruning_time_limit = std::chrono::hours{1};
constexpr Duration removal_time_limit = std::chrono::minutes{10};
constexpr Duration submitter_time_limit = std::chrono::hours{1};
constexpr Bytes system_task_memory = 512 * mib;

// Without cgroups, an attempt's processes are found again by the variables that jobs get.
Launch system_task(const AttemptKey& key, const JobSpec& spec, Context context,
                   const std::optional<std::string>& log, std::optional<Duration> time_limit,
                   const NodeInfo& info, const Config& config) {
    const Share share{.cpus = 1, .cores = 1};
    add_own_variables(context.environment, key, spec,
                      {share, Topology{}, {info.machine.name}, info.facts.introduction.socket});
    Request request{.time_limit = time_limit};
    if (config.limits.processes > 0) request.processes = config.limits.processes;
    return {.key = key,
            .command = spec.command,
            .cwd = spec.cwd,
            .context = std::move(context),
            .output = log,
            .error = log,
            .limits = limits_for(request, share.cpus, share.memory, config.limits.grace),
            .discard_empty_log = true,
            .bash_line = spec.shell,
            .log_limit = config.limits.log_size};
}

// A system task books no resources, so on a shared instance it gets tight limits and no GPU.
Launch as_user(Launch launch, const std::string& user, const NodeInfo& info) {
    if (!info.facts.introduction.has_launcher) return launch;
    launch.run_as = {user, closed_devices(info.machine.topology, {})};
    launch.limits.cpu_limit = CpuLimit::hard;
    launch.limits.memory = system_task_memory;
    launch.limits.processes = launch.limits.processes.value_or(default_processes);
    return launch;
}

}  // namespace

Launch removal_launch(const Removal& removal, const NodeInfo& info, const State& state) {
    const JobSpec spec{.command = role_command(cleanup_role, removal.paths), .cwd = "/"};
    return as_user(
        system_task(key_of(removal), spec, {}, {}, removal_time_limit, info, state.config()),
        removal.user, info);
}

Launch transfer_agent_launch(const AttemptKey& key, const std::string& user, const NodeInfo& info,
                             const State& state) {
    const JobSpec spec{.command = role_command(transfer_agent_role), .cwd = "/"};
    return as_user(system_task(key, spec, {}, {}, {}, info, state.config()), user, info);
}

// On a personal instance the submitter gets the broker's environment, which is the user's.
Launch pilot_submitter_launch(const AttemptKey& key, const std::string& user,
                              const SubmitterRun& run, const NodeInfo& info, const State& state) {
    const JobSpec spec{.command = role_command(pilot_submitter_role), .cwd = "/"};
    Context context{{"PATH=/usr/local/bin:/usr/bin:/bin"}};
    if (!info.facts.introduction.has_launcher) context.environment = state.instance().environment;
    drop_own_variables(context.environment);
    set_variable(context.environment, submitter_run_variable, state.codec().encode(run));
    return as_user(
        system_task(key, spec, std::move(context), {}, submitter_time_limit, info, state.config()),
        user, info);
}

Launch notify_launch(const Notification& notification, const NodeInfo& info, State& state) {
    StoredJob job = state.storage().job(notification.job);
    Submission& submission = job.submission;
    Context context = state.storage().context(job.context);
    set_variables(context.environment, submission.variables);
    JobSpec& spec = submission.spec;
    add_ending_variables(context.environment, spec.name, notification.counts);
    spec.command = shell_command(spec.notify.value_or(""));
    spec.shell = !notification.first_event;
    if (notification.first_event) {
        spec.command = role_command(
            event_log_writer_role, std::array{std::to_string(*notification.first_event),
                                              std::to_string(notification.last_event.value_or(0))});
        spec.cwd = "/";
    }
    const std::string log =
        notify_log(submission.log_folder.value_or(state.instance().log_folder), notification.job);
    return as_user(system_task(key_of(notification), spec, std::move(context), log,
                               state.config().limits.notify_time, info, state.config()),
                   submission.user, info);
}

Launch pruning_launch(const NodeInfo& info, const State& state) {
    const InstanceInfo& instance = state.instance();
    const JobSpec spec{.command = role_command(
                           pruner_role, std::array{instance.state_folder, instance.socket,
                                                   state.codec().encode(state.config().history)}),
                       .cwd = "/"};
    return system_task({0, pruning_task, state.now().wall.time_since_epoch().count()}, spec,
                       {.umask = 077}, pruning_log(instance), pruning_time_limit, info,
                       state.config());
}

std::string pruning_log(const InstanceInfo& instance) {
    return instance.log_folder + "/pruning.log";
}

}  // namespace rmgr::control
