#include "cmd/api/instance/allocation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "exec/process/command_output.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

struct SchedulerSign {
    HostScheduler scheduler;
    const char* variable;
    std::string_view ancestor;
};

constexpr auto signs = std::to_array<SchedulerSign>({
    {HostScheduler::rmgr, "RM_JOB_ID", "rmgr-executor"},
    {HostScheduler::rmgr, "RM_JOB_ID", "rmgr-agent"},
    {HostScheduler::slurm, "SLURM_JOB_ID", "slurmstepd"},
    {HostScheduler::gridengine, "NSLOTS", "sge_shepherd"},
    {HostScheduler::htcondor, "_CONDOR_MACHINE_AD", "condor_starter"},
});

std::optional<std::int64_t> number(const char* name) {
    const auto value = parse_integer(variable(name).value_or(""));
    return value > 0 ? value : std::nullopt;
}

Error unreadable(std::string_view what) {
    return {ErrorKind::refused, fmt::format("cannot read this job's resources from {}", what),
            "do not change the variables that the scheduler has set"};
}

NodeAllocation allocation_on(std::string_view node, std::optional<std::int64_t> cpus,
                             std::optional<Bytes> memory) {
    NodeAllocation held{std::string{node}};
    held.settings.cpus = cpus;
    held.settings.memory = memory;
    held.settings.only_gpus = visible_gpus();
    return held;
}

void put_first(std::vector<NodeAllocation>& nodes_held, const std::string& own) {
    const auto short_name = [](std::string_view name) { return name.substr(0, name.find('.')); };
    const auto found = std::ranges::find_if(nodes_held, [&](const NodeAllocation& held) {
        return short_name(held.node) == short_name(own);
    });
    if (found != nodes_held.end()) std::rotate(nodes_held.begin(), found, std::next(found));
}

std::vector<NodeAllocation> slurm_allocation() {
    const auto held = [](std::string_view node, std::int64_t cpus) {
        const auto for_a_cpu = number("SLURM_MEM_PER_CPU");
        const auto mebibytes =
            for_a_cpu ? std::optional{*for_a_cpu * cpus} : number("SLURM_MEM_PER_NODE");
        return allocation_on(node, cpus,
                             mebibytes ? std::optional{*mebibytes * mib} : std::nullopt);
    };
    // If srun has started several tasks, each holds only its own part of the allocation.
    if (number("SLURM_STEP_NUM_TASKS") > 1) {
        std::vector<NodeAllocation> own{
            held(host_name(), number("SLURM_CPUS_PER_TASK").value_or(1))};
        if (!number("SLURM_MEM_PER_CPU")) own.front().settings.memory.reset();
        return own;
    }
    const auto counts = read_slurm_counts(
        variable("SLURM_JOB_CPUS_PER_NODE").value_or(variable("SLURM_CPUS_ON_NODE").value_or("")));
    if (counts.size() == 1) return {held(host_name(), counts.front())};
    const std::string names = output_of({"scontrol", "show", "hostnames"}, {}, own_environment(),
                                        std::chrono::minutes{1});
    const std::vector<std::string_view> nodes = words_of(names);
    if (nodes.size() != counts.size()) throw unreadable("SLURM_JOB_NODELIST");
    std::vector<NodeAllocation> nodes_held;
    nodes_held.reserve(nodes.size());
    for (const std::string_view node : nodes)
        nodes_held.push_back(held(node, counts[nodes_held.size()]));
    put_first(nodes_held, variable("SLURMD_NODENAME").value_or(host_name()));
    return nodes_held;
}

// Each line of PE_HOSTFILE has a host, its slots and a queue. A host may appear once for each
// queue.
std::vector<NodeAllocation> gridengine_allocation() {
    const std::string text = read_file(variable("PE_HOSTFILE").value_or("")).value_or("");
    std::vector<NodeAllocation> nodes_held;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> words = words_of(line);
        if (words.empty()) continue;
        const std::int64_t slots = words.size() > 1 ? parse_integer(words[1]).value_or(0) : 0;
        if (slots <= 0) throw unreadable("PE_HOSTFILE");
        if (const auto known = std::ranges::find(nodes_held, words[0], &NodeAllocation::node);
            known != nodes_held.end()) {
            known->settings.cpus.value() += slots;
        } else {
            nodes_held.push_back(allocation_on(words[0], slots, {}));
        }
    }
    if (nodes_held.empty())
        nodes_held.push_back(allocation_on(host_name(), number("NSLOTS").value_or(1), {}));
    put_first(nodes_held, host_name());
    return nodes_held;
}

NodeAllocation condor_allocation() {
    const std::string slot = read_file(variable("_CONDOR_MACHINE_AD").value_or("")).value_or("");
    const auto attribute = [&](std::string_view name) -> std::optional<std::int64_t> {
        for (const std::string_view line : split(slot, '\n')) {
            if (const auto words = words_of(line); words.size() == 3 && words[0] == name)
                return parse_integer(words[2]);
        }
        return std::nullopt;
    };
    if (!attribute("Cpus")) throw unreadable("_CONDOR_MACHINE_AD");
    const auto mebibytes = attribute("Memory");
    return allocation_on(host_name(), attribute("Cpus"),
                         mebibytes ? std::optional{*mebibytes * mib} : std::nullopt);
}

}  // namespace

HostScheduler find_host_scheduler() {
    const auto is_set = [](const SchedulerSign& sign) {
        return variable(sign.variable).has_value();
    };
    for (auto process = find_process(::getppid()); process;
         process = find_process(process->parent)) {
        const std::string name = read_file(fmt::format("/proc/{}/comm", process->pid)).value_or("");
        const auto* const sign = std::ranges::find(signs, trim(name), &SchedulerSign::ancestor);
        if (sign != signs.end() && is_set(*sign)) return sign->scheduler;
    }
    const auto* const sign = std::ranges::find_if(signs, is_set);
    return sign == signs.end() ? HostScheduler::none : sign->scheduler;
}

std::vector<std::int64_t> read_slurm_counts(std::string_view text) {
    constexpr std::int64_t max_nodes = 10'000;
    std::vector<std::int64_t> counts;
    for (const std::string_view part : split(text, ',')) {
        const std::size_t mark = part.find("(x");
        const auto count = parse_integer(part.substr(0, mark));
        const auto times = mark == std::string_view::npos
                               ? std::optional<std::int64_t>{1}
                               : parse_integer(part.substr(mark + 2, part.size() - mark - 3));
        if (count < 1 || times < 1 || times > max_nodes - std::ssize(counts))
            throw unreadable("SLURM_JOB_CPUS_PER_NODE");
        counts.insert(counts.end(), static_cast<std::size_t>(times.value()), count.value());
    }
    if (counts.empty()) throw unreadable("SLURM_JOB_CPUS_PER_NODE");
    return counts;
}

std::vector<NodeAllocation> nodes_allocated_by(HostScheduler scheduler) {
    switch (scheduler) {
        case HostScheduler::rmgr:
            return {allocation_on(host_name(), number("RM_CPUS"), number("RM_MEMORY_BYTES"))};
        case HostScheduler::slurm: return slurm_allocation();
        case HostScheduler::gridengine: return gridengine_allocation();
        case HostScheduler::htcondor: return {condor_allocation()};
        case HostScheduler::none: break;
    }
    return {NodeAllocation{host_name()}};
}

}  // namespace rmgr
