#include "cmd/cli/top/gauges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/cli/resource/list.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli::top {
namespace {

using message::NodeState;
using message::WorkerStatus;
using Nodes = std::vector<const WorkerStatus*>;

constexpr std::size_t usual_width = 80;
constexpr std::size_t label_width = 8;
constexpr std::size_t most_map_lines = 4;

std::size_t width_of(const Screen& screen) {
    return screen.width.value_or(usual_width);
}

// A bar is empty only if nothing is booked, and full only if everything is.
std::size_t filled_cells(std::int64_t booked, std::int64_t total, std::size_t cells) {
    if (booked <= 0) return 0;
    if (booked >= total) return cells;
    const double share = static_cast<double>(booked) / static_cast<double>(total);
    return std::clamp<std::size_t>(static_cast<std::size_t>(share * static_cast<double>(cells)), 1,
                                   cells - 1);
}

std::string bar(std::int64_t booked, std::int64_t total, std::size_t cells, const Screen& screen) {
    if (cells < 4) return {};
    const std::size_t filled = filled_cells(booked, total, cells);
    return fmt::format("[{}{}] ", screen.paint(std::string(filled, '#'), Colour::cyan),
                       screen.paint(std::string(cells - filled, '-'), Colour::dim));
}

std::string labelled(std::string_view label, std::string_view text, const Screen& screen) {
    return screen.paint(fmt::format("{:{}}", label, label_width), Colour::bold) += text;
}

std::string busy_text(const GpuSummary& gpus) {
    const std::vector<std::int64_t>& all = gpus.utilizations;
    if (all.empty()) return {};
    return fmt::format(", {}% busy", std::reduce(all.begin(), all.end()) / std::ssize(all));
}

// In a pool, a node without CPUs only takes submissions, and is left out.
Nodes nodes_of(const Scene& scene) {
    Nodes nodes;
    for (const WorkerStatus& node : scene.status.workers) {
        if (node.cpus > 0 || !scene.pooled) nodes.push_back(&node);
    }
    // This order puts node9 before node10.
    std::ranges::sort(nodes, {}, [](const WorkerStatus* node) {
        const std::string_view name = node->name;
        return std::tuple{name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(),
                          name};
    });
    return nodes;
}

bool is_lost(const WorkerStatus& node) {
    return node.remote && node.state == NodeState::unreachable;
}

GpuSummary gpus_in(const Scene& scene, const WorkerStatus& node) {
    const auto found = scene.gpus.find(node.name);
    return found == scene.gpus.end() ? GpuSummary{} : found->second;
}

std::string problem_text(const WorkerStatus& node) {
    std::vector<std::string> parts;
    if (node.state != NodeState::online)
        parts.push_back(node.detail ? "it " + printable(*node.detail)
                                    : "its worker is not running");
    if (const auto& drain = node.drain) {
        const std::string text = drain->whole ? printable(drain->reason) : drain_text(*drain);
        parts.push_back(text.empty() ? "drained" : "drained: " + text);
    }
    return join(parts, "; ");
}

Lines totals(const Scene& scene, const Screen& screen) {
    WorkerStatus sum;
    GpuSummary gpus;
    for (const WorkerStatus* node : nodes_of(scene)) {
        if (is_lost(*node)) continue;
        sum.cpus += node->cpus;
        sum.cpus_booked += node->cpus_booked;
        sum.memory += node->memory;
        sum.memory_booked += node->memory_booked;
        const GpuSummary own = gpus_in(scene, *node);
        gpus.total += own.total;
        gpus.booked += own.booked;
        std::ranges::copy(own.utilizations, std::back_inserter(gpus.utilizations));
    }
    constexpr std::size_t beside_bar = 32;
    const std::size_t width = width_of(screen);
    const std::size_t cells = std::min<std::size_t>(width - std::min(width, beside_bar), 40);
    const auto gauge = [&](std::string_view label, std::int64_t booked, std::int64_t total,
                           const std::string& figures) {
        return labelled(label, bar(booked, total, cells, screen) + figures, screen);
    };
    Lines lines{gauge("CPUs", sum.cpus_booked, sum.cpus,
                      fmt::format("{}/{} booked", sum.cpus_booked, sum.cpus)),
                gauge("Memory", sum.memory_booked, sum.memory,
                      fmt::format("{}/{} booked", format_size(sum.memory_booked),
                                  format_size(sum.memory)))};
    if (gpus.total > 0) {
        lines.push_back(
            gauge("GPUs", gpus.booked, gpus.total,
                  fmt::format("{}/{} booked{}", gpus.booked, gpus.total, busy_text(gpus))));
    }
    return lines;
}

Lines node_table(const Scene& scene, const Screen& screen) {
    using enum Column::Kind;
    const bool has_gpus = !scene.gpus.empty();
    const std::size_t cells = std::min<std::size_t>(width_of(screen) / (has_gpus ? 14 : 8), 20);
    std::vector<Column> columns{{"NODE", prose}, {"CPUS"}, {"MEMORY"}};
    if (has_gpus) columns.push_back({"GPUS"});
    columns.push_back({"NOTE", prose});
    Table table{std::move(columns), screen};
    // A table measures its cells, so they cannot be painted in part.
    const auto cell = [&](std::int64_t booked, std::int64_t total, const std::string& figures) {
        return Cell{total > 0 ? bar(booked, total, cells, {}) + figures : "",
                    booked > 0 ? Colour::cyan : Colour::plain};
    };
    for (const WorkerStatus* node : nodes_of(scene)) {
        std::vector<Cell> row{
            {printable(node->name)},
            cell(node->cpus_booked, node->cpus,
                 fmt::format("{}/{}", node->cpus_booked, node->cpus)),
            cell(node->memory_booked, node->memory,
                 format_size(node->memory_booked) + '/' + format_size(node->memory))};
        if (const GpuSummary gpus = gpus_in(scene, *node); has_gpus) {
            row.push_back(cell(gpus.booked, gpus.total,
                               fmt::format("{}/{}{}", gpus.booked, gpus.total, busy_text(gpus))));
        }
        row.push_back({problem_text(*node), is_lost(*node) ? Colour::red : Colour::yellow});
        table.add(std::move(row));
    }
    return lines_of(table.render());
}

struct Mark {
    char sign;
    Colour colour;
    std::string_view kind;
};

Mark mark_of(const WorkerStatus& node) {
    if (node.state == NodeState::unreachable) return {'x', Colour::red, "unreachable"};
    if (node.state == NodeState::unavailable) return {'u', Colour::yellow, "unavailable"};
    if (node.drain && node.drain->whole) return {'d', Colour::yellow, "drained"};
    const std::size_t tenths = filled_cells(node.cpus_booked, node.cpus, 10);
    if (tenths == 0) return {'.', Colour::plain, "idle"};
    if (tenths == 10) return {'#', Colour::cyan, "full"};
    return {static_cast<char>('0' + tenths), Colour::cyan, "in use"};
}

// Returns the count of nodes in each state, and then a character for each node if they all fit.
Lines node_map(const Nodes& nodes, const Screen& screen, std::size_t room) {
    const std::size_t across = std::max(width_of(screen), label_width + 1) - label_width;
    std::map<std::string_view, std::size_t> counts;
    Lines lines(1);
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        const Mark mark = mark_of(*nodes[index]);
        ++counts[mark.kind];
        if (index % across == 0) lines.emplace_back(label_width, ' ');
        lines.back() += screen.paint({&mark.sign, 1}, mark.colour);
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [kind, count] : counts) parts.push_back(fmt::format("{} {}", count, kind));
    lines.front() = labelled("Nodes", parts.empty() ? "none with CPUs" : join(parts, ", "), screen);
    if (lines.size() > std::min(room, 1 + most_map_lines)) lines.resize(1);
    return lines;
}

}  // namespace

Lines overview(const Scene& scene, const Screen& screen, std::size_t room) {
    const message::InstanceStatus& status = scene.status;
    const std::string counts = counts_text({.held = status.held,
                                            .pending = status.pending,
                                            .running = status.running,
                                            .paused = status.paused});
    Lines lines{labelled("Jobs", counts.empty() ? "none unfinished" : counts, screen)};
    if (status.storage_problem) {
        lines.push_back(screen.paint("New jobs are refused: " + printable(*status.storage_problem),
                                     Colour::red));
    }
    std::ranges::move(totals(scene, screen), std::back_inserter(lines));

    const Nodes nodes = nodes_of(scene);
    const std::size_t left = room - std::min(room, lines.size());
    if (!scene.pooled) {
        if (const std::string problem = nodes.empty() ? "" : problem_text(*nodes[0]);
            !problem.empty())
            lines.push_back(labelled("Node", screen.paint(problem, Colour::yellow), screen));
    } else if (!nodes.empty() && nodes.size() + 2 <= left) {
        lines.emplace_back();
        std::ranges::move(node_table(scene, screen), std::back_inserter(lines));
    } else {
        std::ranges::move(node_map(nodes, screen, left), std::back_inserter(lines));
    }
    lines.resize(std::min(lines.size(), room));
    return lines;
}

Lines node_list(const Scene& scene, const Screen& screen) {
    Lines lines = node_table(scene, screen);
    if (scene.gpus.size() != 1) return lines;
    lines.emplace_back();
    for (std::size_t index = 0; const std::string& gpu : scene.gpus.begin()->second.descriptions) {
        std::ranges::move(wrapped(labelled(fmt::format("GPU {}", index++), gpu, screen),
                                  width_of(screen), Break::at_spaces),
                          std::back_inserter(lines));
    }
    return lines;
}

}  // namespace rmgr::cli::top
