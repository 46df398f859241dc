// Implements `sinfo`, which lists queues as partitions.
#include <fmt/core.h>

#include <map>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/format.hpp"
#include "cmd/compat/slurm/nodes.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "cmd/io/notice.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::slurm {
namespace {

// A group holds the nodes of one line of output.
struct Group {
    const message::QueueOffer* queue = nullptr;
    bool is_default = false;
    std::vector<const message::NodeReport*> nodes;

    [[nodiscard]] const message::NodeReport& first() const { return *nodes.front(); }
};

using Text = std::string;
using Line = const Group&;

// Returns the allocated, idle, other and total counts.
Text counts(Line row, bool of_cpus) {
    std::array<std::int64_t, 3> sums{};
    for (const message::NodeReport* node : row.nodes) {
        const std::int64_t all = of_cpus ? node->cpus : 1;
        const std::int64_t free =
            of_cpus ? node->cpus_free : std::int64_t{node->holders.empty() ? 1 : 0};
        const bool is_out = state_of(*node).brief.starts_with('d');
        sums[0] += is_out ? 0 : all - free;
        sums.at(is_out ? 2 : 1) += is_out ? all : free;
    }
    return fmt::format("{}/{}/{}/{}", sums[0], sums[1], sums[2], sums[0] + sums[1] + sums[2]);
}

Text node_names(Line row) {
    Words names(row.nodes.size());
    std::ranges::transform(row.nodes, names.begin(), &message::NodeReport::name);
    return join(names, ",");
}

// clang-format off
constexpr auto sinfo_fields = std::to_array<Field<Group>>({
    {'P', "partition", "PARTITION", [](Line row) { return row.queue->name + (row.is_default ? "*" : ""); }},
    {'R', "partitionname", "PARTITION", [](Line row) { return row.queue->name; }},
    {'a', "available", "AVAIL", [](Line /*row*/) { return Text{"up"}; }},
    {'l', "time", "TIMELIMIT",
     [](Line row) { return row.queue->max_time ? brief_time(*row.queue->max_time) : "infinite"; }},
    {'L', "defaulttime", "DEFAULTTIME",
     [](Line row) { return row.queue->default_time ? brief_time(*row.queue->default_time) : "n/a"; }},
    {'D', "nodes", "NODES", [](Line row) { return std::to_string(row.nodes.size()); }},
    {'F', "nodeaiot", "NODES(A/I/O/T)", [](Line row) { return counts(row, false); }},
    {'C', "cpusstate", "CPUS(A/I/O/T)", [](Line row) { return counts(row, true); }},
    {'N', "nodelist", "NODELIST", node_names},
    {'n', "nodehost", "HOSTNAMES", [](Line row) { return row.first().name; }},
    {'t', "statecompact", "STATE", [](Line row) { return Text{state_of(row.first()).brief}; }},
    {'T', "statelong", "STATE", [](Line row) { return Text{state_of(row.first()).full}; }},
    {'c', "cpus", "CPUS", [](Line row) { return std::to_string(row.first().cpus); }},
    {'m', "memory", "MEMORY", [](Line row) { return std::to_string(row.first().memory / mib); }},
    {'e', "freemem", "FREE_MEM", [](Line row) { return std::to_string(row.first().memory_free / mib); }},
    {'O', "cpusload", "CPU_LOAD", [](Line row) { return fmt::format("{:.2f}", row.first().traits.load); }},
    {'G', "gres", "GRES", [](Line row) { return gres_of(row.first()); }},
    {'f', "features", "AVAIL_FEATURES", [](Line row) { return features_of(row.first()); }},
    {'E', "reason", "REASON", [](Line row) {
         return row.first().drain ? row.first().drain->reason : row.first().detail.value_or("none");
     }},
});
// clang-format on

std::vector<Column> chosen_columns(const Options& options, const message::Offer& offer) {
    if (const GivenOption* given = options.last_of({"format", "Format"}))
        return given->name == "format" ? columns_by_letter(given->value())
                                       : columns_by_name(given->value());
    std::size_t queue = 9;
    std::size_t node = 9;
    for (const message::QueueOffer& one : offer.queues)
        queue = std::max(queue, one.name.size() + 1);
    for (const std::string& name : offer.nodes) node = std::max(node, name.size() + 1);
    if (options.has("Node") && options.has("long"))
        return columns_by_letter(
            fmt::format("%{}N %.6D %.{}P %.11T %4c %.6m %.8f %20E", node, queue));
    if (options.has("Node"))
        return columns_by_letter(fmt::format("%{}N %.6D %.{}P %6t", node, queue));
    if (options.has("summarize"))
        return columns_by_letter(fmt::format("%{}P %.5a %.10l %.16F %N", queue));
    return columns_by_letter(
        fmt::format("%{}P %.5a %.10l %.6D {} %N", queue, options.has("long") ? "%.11T" : "%.6t"));
}

int sinfo(const Arguments& arguments) {
    Options options{{.used = "o,format= O,Format= l,long N,Node n,nodes= h,noheader p,partition= "
                             "t,states= s,summarize",
                     .ignored = "a,all M,clusters= e,exact federation hide local noconvert "
                                "r,responding S,sort= v,verbose",
                     .refused = "d,dead i,iterate= json R,list-reasons T,reservation yaml"}};
    if (!read_command_line(options, arguments.operands)) return exit_done;
    TargetInstance target{arguments};
    const Format<Group> format{chosen_columns(options, target.offer()), sinfo_fields};
    const Words names = expand_hosts(options.value("nodes").value_or(""));
    const Words queues = options.items("partition");
    const Words states = list_items(lower_case(options.value("states").value_or("")));
    std::vector<Group> groups;
    std::map<Text, std::size_t> places;
    for (const message::QueueOffer& queue : target.offer().queues) {
        for (const message::NodeReport& node : target.nodes()) {
            const NodeStateName state = state_of(node);
            if (!serves(node, queue) || !allows(queues, queue.name) || !allows(names, node.name) ||
                !(allows(states, state.brief) || allows(states, state.full)))
                continue;
            const Group own{&queue, &queue == target.offer().queues.data(), {&node}};
            const auto [place, is_new] = places.emplace(
                format.key(own, "DFCN") + (options.has("Node") ? node.name : ""), groups.size());
            if (is_new) groups.push_back(own);
            if (std::ranges::count(groups[place->second].nodes, &node) == 0)
                groups[place->second].nodes.push_back(&node);
        }
    }
    Text text = options.has("long") ? local_time(wall_time(), "%a %b %d %T %Y\n") : "";
    text = options.has("noheader") ? "" : text + format.heading();
    for (const Group& group : groups) text += format.line(group);
    cli::print(text);
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::slurm

rmgr::cli::Command rmgr::compat::sinfo_command() {
    return foreign_command(
        "[-o FORMAT]",
        "Lists the queues as Slurm partitions, each with its machines. The default queue has a "
        "star.",
        {"rmgr sinfo -N -o '%N %c %m %G'", "Print each machine's CPUs, memory and GPUs"},
        slurm::sinfo);
}
