#include "cmd/broker/chore_launches.hpp"

#include "cmd/broker/local_worker.hpp"
#include "cmd/client/history_limits.hpp"
#include "core/environment.hpp"

namespace rmgr {
namespace {

constexpr Duration longest_pruning = std::chrono::hours{1};

// Without cgroups, an attempt's processes are found again by the variables that jobs get.
Launch chore(const AttemptKey& key, const JobSpec& spec, Context context, const std::string& log,
             Duration time_limit, const Instance& instance, const Config& config) {
    const Share share{.cpus = 1, .cores = 1};
    add_own_variables(context.environment, key, spec,
                      {share, Topology{}, {host_name()}, instance.socket});
    Request request{.time_limit = time_limit};
    if (config.limits.processes > 0) request.processes = config.limits.processes;
    return {.key = key,
            .command = spec.command,
            .cwd = spec.cwd,
            .context = std::move(context),
            .output = log,
            .error = log,
            .limits = limits_for(request, share.cpus, share.memory, config.limits.grace),
            .discard_empty_log = true};
}

}  // namespace

Launch notify_launch(const Notification& notification, Books& books, const Instance& instance,
                     const Config& config) {
    auto [submission, context_id] = books.store().job(notification.job);
    Context context = books.store().context(context_id);
    for (const std::string_view entry : submission.variables) {
        const std::size_t equals = entry.find('=');
        set_variable(context.environment, entry.substr(0, equals), entry.substr(equals + 1));
    }
    JobSpec& spec = submission.spec;
    add_ending_variables(context.environment, spec.name, notification.counts);
    spec.command = {"/bin/sh", "-c", "--", spec.notify.value_or("")};
    return chore(key_of(notification), spec, std::move(context),
                 notify_log(instance.logs(), notification.job), config.limits.notify_time, instance,
                 config);
}

Launch pruning_launch(WallTime now, const Instance& instance, const Config& config) {
    // The executor runs the same executable as we do, even if that was replaced on disk.
    const JobSpec spec{.command = {"/proc/self/exe", std::string{pruner_role}, instance.state,
                                   instance.socket, to_json(config.history)},
                       .cwd = "/"};
    return chore({0, pruning_task, now.time_since_epoch().count()}, spec, {.umask = 077},
                 pruning_log(instance), longest_pruning, instance, config);
}

std::string pruning_log(const Instance& instance) {
    return instance.logs() + "/pruning.log";
}

}  // namespace rmgr
