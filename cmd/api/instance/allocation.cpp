#include "cmd/api/instance/allocation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "exec/process/captured.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

struct Sign {
    Landlord landlord;
    const char* variable;
    std::string_view ancestor;
};

constexpr auto signs = std::to_array<Sign>({
    {Landlord::rmgr, "RM_JOB_ID", "rmgr-executor"},
    {Landlord::rmgr, "RM_JOB_ID", "rmgr-agent"},
    {Landlord::slurm, "SLURM_JOB_ID", "slurmstepd"},
    {Landlord::gridengine, "NSLOTS", "sge_shepherd"},
    {Landlord::htcondor, "_CONDOR_MACHINE_AD", "condor_starter"},
});

std::optional<std::int64_t> number(const char* name) {
    const auto value = parse_integer(variable(name).value_or(""));
    return value > 0 ? value : std::nullopt;
}

Error unreadable(std::string_view what) {
    return {ErrorKind::refused, fmt::format("cannot tell what this job holds from {}", what),
            "leave the scheduler's variables as it set them"};
}

Plot plot_for(std::string_view node, std::optional<std::int64_t> cpus,
              std::optional<Bytes> memory) {
    Plot plot{std::string{node}};
    plot.settings.cpus = cpus;
    plot.settings.memory = memory;
    plot.settings.only_gpus = visible_gpus();
    return plot;
}

void put_first(std::vector<Plot>& plots, const std::string& own) {
    const auto short_name = [](std::string_view name) { return name.substr(0, name.find('.')); };
    const auto found = std::ranges::find_if(
        plots, [&](const Plot& plot) { return short_name(plot.node) == short_name(own); });
    if (found != plots.end()) std::rotate(plots.begin(), found, std::next(found));
}

std::vector<Plot> slurm_plots() {
    const auto plot = [](std::string_view node, std::int64_t cpus) {
        const auto for_a_cpu = number("SLURM_MEM_PER_CPU");
        const auto mebibytes =
            for_a_cpu ? std::optional{*for_a_cpu * cpus} : number("SLURM_MEM_PER_NODE");
        return plot_for(node, cpus, mebibytes ? std::optional{*mebibytes * mib} : std::nullopt);
    };
    // Each of several tasks that srun has started has only its own part.
    if (number("SLURM_STEP_NUM_TASKS") > 1) {
        std::vector<Plot> own{plot(host_name(), number("SLURM_CPUS_PER_TASK").value_or(1))};
        if (!number("SLURM_MEM_PER_CPU")) own.front().settings.memory.reset();
        return own;
    }
    const auto counts = read_slurm_counts(
        variable("SLURM_JOB_CPUS_PER_NODE").value_or(variable("SLURM_CPUS_ON_NODE").value_or("")));
    if (counts.size() == 1) return {plot(host_name(), counts.front())};
    const std::string names = output_of({"scontrol", "show", "hostnames"}, {}, own_environment(),
                                        std::chrono::minutes{1});
    const std::vector<std::string_view> nodes = words_of(names);
    if (nodes.size() != counts.size()) throw unreadable("SLURM_JOB_NODELIST");
    std::vector<Plot> plots;
    plots.reserve(nodes.size());
    for (const std::string_view node : nodes) plots.push_back(plot(node, counts[plots.size()]));
    put_first(plots, variable("SLURMD_NODENAME").value_or(host_name()));
    return plots;
}

// A line of the file is a host, its slots, and a queue. A host may have one for each queue.
std::vector<Plot> gridengine_plots() {
    const std::string text = read_file(variable("PE_HOSTFILE").value_or("")).value_or("");
    std::vector<Plot> plots;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> words = words_of(line);
        if (words.empty()) continue;
        const std::int64_t slots = words.size() > 1 ? parse_integer(words[1]).value_or(0) : 0;
        if (slots <= 0) throw unreadable("PE_HOSTFILE");
        if (const auto known = std::ranges::find(plots, words[0], &Plot::node);
            known != plots.end()) {
            known->settings.cpus.value() += slots;
        } else {
            plots.push_back(plot_for(words[0], slots, {}));
        }
    }
    if (plots.empty()) plots.push_back(plot_for(host_name(), number("NSLOTS").value_or(1), {}));
    put_first(plots, host_name());
    return plots;
}

Plot condor_plot() {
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
    return plot_for(host_name(), attribute("Cpus"),
                    mebibytes ? std::optional{*mebibytes * mib} : std::nullopt);
}

}  // namespace

Landlord find_landlord() {
    const auto is_set = [](const Sign& sign) { return variable(sign.variable).has_value(); };
    for (auto process = find_process(::getppid()); process;
         process = find_process(process->parent)) {
        const std::string name = read_file(fmt::format("/proc/{}/comm", process->pid)).value_or("");
        const auto* const sign = std::ranges::find(signs, trim(name), &Sign::ancestor);
        if (sign != signs.end() && is_set(*sign)) return sign->landlord;
    }
    const auto* const sign = std::ranges::find_if(signs, is_set);
    return sign == signs.end() ? Landlord::none : sign->landlord;
}

std::vector<std::int64_t> read_slurm_counts(std::string_view text) {
    constexpr std::int64_t most_nodes = 10'000;
    std::vector<std::int64_t> counts;
    for (const std::string_view part : split(text, ',')) {
        const std::size_t mark = part.find("(x");
        const auto count = parse_integer(part.substr(0, mark));
        const auto times = mark == std::string_view::npos
                               ? std::optional<std::int64_t>{1}
                               : parse_integer(part.substr(mark + 2, part.size() - mark - 3));
        if (count < 1 || times < 1 || times > most_nodes - std::ssize(counts))
            throw unreadable("SLURM_JOB_CPUS_PER_NODE");
        counts.insert(counts.end(), static_cast<std::size_t>(times.value()), count.value());
    }
    if (counts.empty()) throw unreadable("SLURM_JOB_CPUS_PER_NODE");
    return counts;
}

std::vector<Plot> plots_given_by(Landlord landlord) {
    switch (landlord) {
        case Landlord::rmgr:
            return {plot_for(host_name(), number("RM_CPUS"), number("RM_MEMORY_BYTES"))};
        case Landlord::slurm: return slurm_plots();
        case Landlord::gridengine: return gridengine_plots();
        case Landlord::htcondor: return {condor_plot()};
        case Landlord::none: break;
    }
    return {Plot{host_name()}};
}

}  // namespace rmgr
