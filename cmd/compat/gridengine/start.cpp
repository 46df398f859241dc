// Sets the variables of a Grid Engine job as it starts.
#include <fmt/core.h>

#include "cmd/compat/gridengine/dialect.hpp"
#include "core/base/text.hpp"
#include "exec/process/affinity.hpp"

namespace rmgr::compat::gridengine {
namespace {

void set_task_variables(JobStart& start) {
    Briefing::Array array = start.job.array.value_or(Briefing::Array{});
    if (const auto range = start.tag("range")) {
        const Words parts = list_items(range->substr(range->find('-') + 1), ':');
        array.last = parse_integer(parts.at(0)).value_or(array.last);
        array.step = parse_integer(parts.at(1)).value_or(array.step);
    }
    const auto set = [&](std::string_view name, std::int64_t value) {
        start.set(name, start.job.array ? std::to_string(value) : "undefined");
    };
    set("SGE_TASK_ID", start.number("RM_TASK_ID"));
    set("SGE_TASK_FIRST", array.first);
    set("SGE_TASK_LAST", array.last);
    set("SGE_TASK_STEPSIZE", array.step);
}

void write_host_file(JobStart& start, std::int64_t slots) {
    const Words nodes = list_items(start.get("RM_NODES"));
    std::string text;
    for (std::int64_t left = std::ssize(nodes); const std::string& node : nodes) {
        const std::int64_t own = (slots + left - 1) / left;
        text += fmt::format("{0} {1} {2}@{0} UNDEFINED\n", node, own, start.job.queue);
        slots -= own;
        --left;
    }
    write_new_file(start.own_file("hosts"), text, 0600);
    start.set("PE_HOSTFILE", start.own_file("hosts"));
}

}  // namespace

void start(JobStart& start) {
    const Briefing& job = start.job;
    const std::int64_t slots = parse_integer(start.tag("slots").value_or("")).value_or(1);
    start.set("JOB_ID", start.get("RM_JOB_ID"));
    for (const char* name : {"JOB_NAME", "REQUEST", "REQNAME"}) start.set(name, job.name);
    start.set("JOB_SCRIPT", start.script.value_or(start.command.back()));
    start.set("NSLOTS", slots);
    for (const char* name : {"NHOSTS", "NQUEUES"}) start.set(name, std::ssize(job.cpus));
    start.set("QUEUE", job.queue);
    start.set("HOSTNAME", start.get("RM_NODE"));
    start.set("ENVIRONMENT", "BATCH");
    start.set("RESTARTED", start.number("RM_ATTEMPT") > 1 ? 1 : 0);
    start.set("SGE_ACCOUNT", job.account.value_or("sge"));
    start.set("SGE_CLUSTER_NAME", "rmgr");
    start.set("SGE_CWD_PATH", job.home);
    start.set("SGE_STDOUT_PATH", job.output.value_or("/dev/null"));
    start.set("SGE_STDERR_PATH", job.error.value_or(start.get("SGE_STDOUT_PATH")));
    set_task_variables(start);
    make_directories(start.own_file("tmp"), 0700);
    for (const char* name : {"TMPDIR", "TMP"}) start.set(name, start.own_file("tmp"));
    if (const auto environment = start.tag("pe")) {
        start.set("PE", *environment);
        write_host_file(start, slots);
    }
    if (start.tag("bound")) {
        Words cpus;
        affinity_of().for_each([&](std::int64_t cpu) { cpus.push_back(std::to_string(cpu)); });
        start.set("SGE_BINDING", join(cpus, " "));
    }
}

}  // namespace rmgr::compat::gridengine
