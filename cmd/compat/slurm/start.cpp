// Sets the variables of a Slurm job, and of each task of a step.
#include <unistd.h>

#include <algorithm>

#include "cmd/compat/slurm/dialect.hpp"
#include "cmd/compat/slurm/step.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/process/self.hpp"

namespace rmgr::compat::slurm {
namespace {

void set_array_variables(JobStart& start, const Briefing::Array& array) {
    start.set("SLURM_ARRAY_JOB_ID", start.get("RM_JOB_ID"));
    start.set("SLURM_ARRAY_TASK_ID", start.get("RM_TASK_ID"));
    start.set("SLURM_ARRAY_TASK_COUNT", array.count);
    start.set("SLURM_ARRAY_TASK_MIN", array.first);
    start.set("SLURM_ARRAY_TASK_MAX", array.last);
    start.set("SLURM_ARRAY_TASK_STEP", array.step);
}

void set_task_variables(JobStart& start, std::int64_t rank, std::int64_t local_rank,
                        std::int64_t node) {
    start.set("SLURM_PROCID", rank);
    start.set("SLURM_LOCALID", local_rank);
    start.set("SLURM_NODEID", node);
    start.set("SLURM_TASK_PID", ::getpid());
    start.set("SLURMD_NODENAME", start.get("RM_NODE"));
    start.set("SLURM_CPUS_ON_NODE", start.get("RM_CPUS"));
}

}  // namespace

void start(JobStart& start) {
    const Briefing& job = start.job;
    for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) start.set(name, job.serial);
    for (const char* name : {"SLURM_JOB_NODELIST", "SLURM_NODELIST"})
        start.set(name, start.get("RM_NODES"));
    for (const char* name : {"SLURM_JOB_NUM_NODES", "SLURM_NNODES"})
        start.set(name, std::ssize(job.cpus));
    start.set("SLURM_JOB_NAME", job.name);
    start.set("SLURM_JOB_USER", job.user);
    start.set("SLURM_JOB_UID", ::getuid());
    start.set("SLURM_JOB_GID", ::getgid());
    start.set("SLURM_JOB_PARTITION", job.queue);
    if (job.account) start.set("SLURM_JOB_ACCOUNT", *job.account);
    start.set("SLURM_JOB_CPUS_PER_NODE", counts_text(job.cpus));
    start.set("SLURM_JOB_START_TIME", seconds_of(wall_time()));
    if (job.time_limit)
        start.set("SLURM_JOB_END_TIME", seconds_of(wall_time()) + seconds_of(*job.time_limit));
    start.set("SLURM_CLUSTER_NAME", "rmgr");
    start.set("SLURM_GTIDS", 0);
    start.set(steps_variable, start.own_file("steps"));
    set_task_variables(start, 0, 0, 0);
    if (job.array) set_array_variables(start, *job.array);
    if (start.number("RM_ATTEMPT") > 1)
        start.set("SLURM_RESTART_COUNT", start.number("RM_ATTEMPT") - 1);
    if (const Words cards = list_items(start.get("RM_GPUS")); !cards.empty()) {
        const Words numbers = list_items(start.get("CUDA_VISIBLE_DEVICES"));
        start.set("SLURM_GPUS_ON_NODE", std::ssize(cards));
        start.set("SLURM_JOB_GPUS", join(numbers.size() == cards.size() ? numbers : cards, ","));
    }
    if (const auto step = start.tag("step")) {
        Words words{"/proc/self/exe", "srun"};
        std::ranges::move(from_json<Words>(*step), std::back_inserter(words));
        start.command.insert(start.command.begin(), words.begin(), words.end());
    } else if (!start.script) {
        set_step_variables(start, {0, list_items(start.get("RM_NODES")), 1});
    }
}

int task_main(std::span<const std::string> arguments) {
    if (arguments.size() < 4) throw role_misused();
    JobStart task{.command = {arguments.begin() + 3, arguments.end()},
                  .environment = own_environment()};
    const Words nodes = list_items(task.get("SLURM_STEP_NODELIST"));
    set_task_variables(task, task.number("RM_RANK"), task.number("RM_LOCAL_RANK"),
                       std::ranges::find(nodes, task.get("RM_NODE")) - nodes.begin());
    redirect(task, {arguments[0], arguments[1], arguments[2]}, true);
    return task.exec();
}

}  // namespace rmgr::compat::slurm
