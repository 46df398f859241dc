#include "cmd/broker/chores/chore_launches.hpp"

#include "cmd/broker/jobs/tenancy.hpp"
#include "cmd/client/pruner.hpp"
#include "cmd/io/json.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/briefing.hpp"
#include "core/shell/shell_line.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr Duration longest_pruning = std::chrono::hours{1};
constexpr Duration longest_removal = std::chrono::minutes{10};
constexpr Duration longest_round = std::chrono::hours{1};
constexpr Bytes memory_of_a_chore = 512 * mib;

// Without cgroups, an attempt's processes are found again by the variables that jobs get.
Launch chore(const AttemptKey& key, const JobSpec& spec, Context context,
             const std::optional<std::string>& log, std::optional<Duration> time_limit,
             const Post& post, const Config& config) {
    const Share share{.cpus = 1, .cores = 1};
    add_own_variables(context.environment, key, spec,
                      {share, Topology{}, {post.machine.name}, post.facts.introduction.socket});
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

// It books nothing, so on a shared instance it gets little, and no GPU.
Launch as_user(Launch launch, const std::string& user, const Post& post) {
    if (!post.facts.introduction.has_launcher) return launch;
    launch.run_as = {user, closed_devices(post.machine.topology, {})};
    launch.limits.cpu_limit = CpuLimit::hard;
    launch.limits.memory = memory_of_a_chore;
    launch.limits.processes = launch.limits.processes.value_or(default_processes);
    return launch;
}

}  // namespace

Launch removal_launch(const Removal& removal, const Post& post, const Config& config) {
    const JobSpec spec{.command = role_command(cleanup_role, removal.paths), .cwd = "/"};
    return as_user(chore(key_of(removal), spec, {}, {}, longest_removal, post, config),
                   removal.user, post);
}

Launch courier_launch(const AttemptKey& key, const std::string& user, const Post& post,
                      const Config& config) {
    const JobSpec spec{.command = role_command(transfer_agent_role), .cwd = "/"};
    return as_user(chore(key, spec, {}, {}, {}, post, config), user, post);
}

// On a personal instance it has the broker's environment, which is the user's.
Launch factory_launch(const AttemptKey& key, const std::string& user, const Round& round,
                      const Post& post, const Config& config) {
    const JobSpec spec{.command = role_command(pilot_submitter_role), .cwd = "/"};
    Context context{{"PATH=/usr/local/bin:/usr/bin:/bin"}};
    if (!post.facts.introduction.has_launcher) context.environment = own_environment();
    drop_own_variables(context.environment);
    set_variable(context.environment, round_variable, to_json(round));
    return as_user(chore(key, spec, std::move(context), {}, longest_round, post, config), user,
                   post);
}

Launch notify_launch(const Notification& notification, Books& books, const Post& post,
                     const Instance& instance, const Config& config) {
    StoredJob job = books.store().job(notification.job);
    Submission& submission = job.submission;
    Context context = books.store().context(job.context);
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
        notify_log(submission.log_folder.value_or(instance.logs()), notification.job);
    return as_user(chore(key_of(notification), spec, std::move(context), log,
                         config.limits.notify_time, post, config),
                   submission.user, post);
}

Launch pruning_launch(WallTime now, const Post& post, const Instance& instance,
                      const Config& config) {
    const JobSpec spec{
        .command = role_command(
            pruner_role, std::array{instance.state, instance.socket, to_json(config.history)}),
        .cwd = "/"};
    return chore({0, pruning_task, now.time_since_epoch().count()}, spec, {.umask = 077},
                 pruning_log(instance), longest_pruning, post, config);
}

std::string pruning_log(const Instance& instance) {
    return instance.logs() + "/pruning.log";
}

}  // namespace rmgr
