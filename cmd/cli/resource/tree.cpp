#include "cmd/cli/resource/tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "cmd/api/operations/resource_tree.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/cli/resource/list.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

using message::Holder;
using message::NodeReport;

std::string held_by(const std::string& holders) {
    return holders.empty() ? "" : ", held by " + holders;
}

void add_counted_branches(Table& table, const std::string& indent,
                          const std::vector<message::CountedReport>& all,
                          const std::vector<Holder>& holders) {
    for (const message::CountedReport& counted : all) {
        table.add({{indent + printable(counted.name)},
                   {},
                   {fmt::format("{} of {} free{}", counted.free, counted.total,
                                held_by(holders_text(holders, holds_count(counted.name))))}});
    }
}

bool has_slower_cores(const HardwarePart& part) {
    return part.tier > 0 || std::ranges::any_of(part.children, has_slower_cores);
}

// Writes one node's rows.
class TreeWriter {
public:
    TreeWriter(Table& table, const NodeReport& node, const HardwarePart& root)
        : table_(&table), node_(&node), hybrid_(has_slower_cores(root)) {}

    void add_node(const HardwarePart& root) {
        const NodeReport& node = *node_;
        table_->add(
            {{printable(node.name), Colour::bold},
             {root.cpus.text()},
             {fmt::format("{} of {} and {} of {} memory free{}", node.cpus_free,
                          counted(node.cpus, "CPU"), format_size(node.memory_free),
                          format_size(node.memory), node.online ? "" : "; its worker is down")}});
        if (node.drain) table_->add({{"  drained"}, {}, {drain_text(*node.drain), Colour::yellow}});
        if (!sharers_.empty()) table_->add({{"  shared CPUs"}, {}, {"booked by " + sharers_}});
        add_counted_branches(*table_, "  ", node.counted, node.holders);
        if (root.units.empty()) {
            add_contents(root, "  ");
            return;
        }
        add_run(std::span{&root, 1}, "  ");
    }

private:
    // Returns text like `socket 0, numa 0`, or `core 4-7` for several parts. A unit that only
    // repeats another is left out.
    static std::string label_of(std::span<const HardwarePart> run) {
        const HardwarePart& first = run.front();
        std::vector<std::string> words;
        for (const std::string_view name : std::views::reverse(unit_names)) {
            const std::string key{name};
            const bool repeats = (name == "die" && first.is(Unit::socket)) ||
                                 ((name == "l2" || name == "thread") && first.is(Unit::core));
            if (repeats || !first.units.contains(key)) continue;
            RangeSet numbers;
            for (const HardwarePart& part : run) numbers.add(count_in(part.units, key));
            words.push_back(fmt::format("{} {}", name, numbers.text()));
        }
        return join(words, ", ");
    }

    [[nodiscard]] std::string state_of(const HardwarePart& part) const {
        RangeSet open = part.cpus;
        open.remove(part.pinned);
        open.remove(part.drained);
        std::vector<std::string> words;
        const auto add = [&](const RangeSet& some, const std::string& state) {
            if (some.empty()) return;
            words.push_back(some == part.cpus ? state : fmt::format("{} {}", some.size(), state));
        };
        const auto is_here = [&](const Holder& holder) {
            return holder.state == JobState::running && holder.grant.pinned &&
                   !holder.grant.pinned->shared_with(part.cpus).empty();
        };
        add(open, sharers_.empty() ? "free" : "shared");
        add(part.drained, "drained");
        add(part.pinned, "held by " + holders_text(node_->holders, is_here));
        return join(words, ", ");
    }

    // Returns the number of cores in a part that one line can describe, or else 0.
    [[nodiscard]] std::int64_t plain_cores(const HardwarePart& part) const {
        if (part.is(Unit::core) || part.children.empty()) return 1;
        const std::span children{part.children};
        if (run_length(children) < children.size() || !is_bare_core(children.front())) return 0;
        return std::ssize(children);
    }

    static bool is_bare_core(const HardwarePart& part) {
        return part.is(Unit::core) && part.memory.empty() && part.gpus.empty();
    }

    [[nodiscard]] std::size_t run_length(std::span<const HardwarePart> parts) const {
        const HardwarePart& first = parts.front();
        if (!is_bare_core(first)) return 1;
        const std::string state = state_of(first);
        const auto other = std::ranges::find_if(parts, [&](const HardwarePart& part) {
            return !is_bare_core(part) || part.tier != first.tier ||
                   part.cpus.size() != first.cpus.size() || state_of(part) != state;
        });
        return static_cast<std::size_t>(other - parts.begin());
    }

    [[nodiscard]] std::string cores_text(std::int64_t count, std::int64_t tier) const {
        if (!hybrid_) return counted(count, "core");
        if (tier > 1) return counted(count, fmt::format("tier {} efficiency core", tier));
        return counted(count, tier == 0 ? "performance core" : "efficiency core");
    }

    void add_run(std::span<const HardwarePart> run, const std::string& indent) {
        HardwarePart all;
        for (const HardwarePart& part : run) {
            all.cpus.add(part.cpus);
            all.pinned.add(part.pinned);
            all.drained.add(part.drained);
        }
        const HardwarePart& first = run.front();
        const std::int64_t cores = plain_cores(first) * std::ssize(run);
        const bool named = cores > 0 && (hybrid_ || !first.is(Unit::core));
        table_->add({{indent + label_of(run)},
                     {all.cpus.text()},
                     {(named ? cores_text(cores, first.tier) + ": " : "") + state_of(all),
                      all.pinned.empty() && all.drained.empty() ? Colour::plain : Colour::yellow}});
        if (cores > 0) {
            add_attachments(first, indent + "  ");
            return;
        }
        add_contents(first, indent + "  ");
    }

    void add_attachments(const HardwarePart& part, const std::string& indent) {
        for (const LocalMemory& memory : part.memory) {
            std::string text = format_size(memory.total);
            if (memory.unbooked < memory.total) {
                text +=
                    ", " + format_size(memory.total - memory.unbooked) + " booked by pinned jobs";
            }
            table_->add({{fmt::format("{}memory {}", indent, memory.numa)}, {}, {text}});
        }
        for (const std::int64_t index : part.gpus) {
            const message::GpuReport& gpu = node_->gpus.at(static_cast<std::size_t>(index));
            table_->add({{fmt::format("{}gpu {}", indent, index)},
                         {},
                         {gpu_text(gpu, *node_) + (gpu.free ? ", free" : "") +
                          held_by(holders_text(node_->holders, holds_gpu(gpu.id)))}});
        }
    }

    void add_contents(const HardwarePart& part, const std::string& indent) {
        add_attachments(part, indent);
        for (std::span rest{part.children}; !rest.empty();) {
            const std::size_t length = run_length(rest);
            add_run(rest.first(length), indent);
            rest = rest.subspan(length);
        }
    }

    static constexpr auto unit_names = names(Unit{});

    Table* table_;
    const NodeReport* node_;
    bool hybrid_;
    // These jobs are not pinned, and so share all CPUs that are neither pinned nor drained.
    std::string sharers_ = holders_text(node_->holders, [](const Holder& holder) {
        return holder.state == JobState::running && !holder.grant.pinned;
    });
};

}  // namespace

std::string resource_tree(const message::ResourceReport& report, const Screen& screen) {
    Table table{{{"PART"}, {"CPUS"}, {"STATE"}}, screen};
    for (const auto& [node, root] : pool_tree(report).nodes) {
        TreeWriter{table, node, root}.add_node(root);
    }
    if (!report.pool.counted.empty()) table.add({{"(pool)", Colour::bold}});
    add_counted_branches(table, "  ", report.pool.counted, all_holders(report.pool));
    return table.render();
}

}  // namespace rmgr::cli
