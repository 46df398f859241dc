// Implements `condor_status`, which lists machines as slots.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/htcondor/commands/commands.hpp"
#include "cmd/compat/htcondor/query.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

Ad slot_of(const message::NodeReport& node, std::string_view slot, std::string_view state,
           std::int64_t cpus, Bytes memory) {
    Ad ad;
    for (const std::string_view label : node.traits.labels) {
        const std::size_t equals = label.find('=');
        ad.set(label.substr(0, equals), equals == std::string_view::npos
                                            ? Value{true}
                                            : Value{std::string{label.substr(equals + 1)}});
    }
    ad.set("MyType", std::string{"Machine"});
    ad.set("Name", fmt::format("{}@{}", slot, node.name));
    ad.set("Machine", node.name);
    ad.set("OpSys", upper_case(node.traits.os));
    ad.set("Arch", upper_case(node.traits.arch));
    ad.set("State", std::string{state});
    ad.set("Activity", std::string{state == "Claimed" ? "Busy" : "Idle"});
    ad.set("PartitionableSlot", Value{state != "Claimed"});
    ad.set("LoadAvg", state == "Claimed" ? 0.0 : node.traits.load);
    ad.set("Cpus", cpus);
    ad.set("Memory", memory / mib);
    ad.set("TotalCpus", node.cpus);
    ad.set("TotalMemory", node.memory / mib);
    ad.set("TotalGPUs", std::ssize(node.gpus));
    return ad;
}

// Returns one slot for the free part of the machine, and one for each job on it.
std::vector<Ad> slots_of(const message::NodeReport& node) {
    if (node.state == message::NodeState::unreachable) return {};
    std::string_view state = node.state == message::NodeState::unavailable ? "Owner" : "Unclaimed";
    if (node.drain && node.drain->whole) state = "Drained";
    std::vector<Ad> slots{slot_of(node, "slot1", state, node.cpus_free, node.memory_free)};
    for (const message::Holder& holder : node.holders) {
        Ad ad = slot_of(node, fmt::format("slot1_{}", slots.size()), "Claimed", holder.grant.cpus,
                        holder.grant.memory.value_or(0));
        ad.set("RemoteOwner", holder.user);
        ad.set("JobId", fmt::format("{}.{}", holder.job, holder.task.value_or(0)));
        ad.set("ActivityTime",
               seconds_of(wall_time()) - seconds_of(holder.started_at.value_or(wall_time())));
        slots.push_back(std::move(ad));
    }
    return slots;
}

std::string slot_table(const std::vector<Ad>& slots, bool only_totals) {
    std::string text =
        "Name               OpSys      Arch   State     Activity LoadAv Mem    ActvtyTime\n\n";
    std::map<std::string, std::map<std::string, int>> counts;
    for (const Ad& ad : slots) {
        const std::int64_t seconds = ad.number("ActivityTime");
        text += fmt::format("{:18} {:10} {:6} {:9} {:8} {:6.3f} {:5} {:2}+{}\n", ad.text("Name"),
                            ad.text("OpSys"), ad.text("Arch"), ad.text("State"),
                            ad.text("Activity"), std::stod(ad.text("LoadAvg")), ad.number("Memory"),
                            seconds / seconds_in_a_day, clock_text(seconds));
        for (const std::string& row :
             {fmt::format("{}/{}", ad.text("Arch"), ad.text("OpSys")), std::string{"~"}}) {
            ++counts[row]["all"];
            ++counts[row][ad.text("State")];
        }
    }
    text =
        (only_totals ? "" : text + '\n') +
        "               Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle\n";
    for (auto& [row, count] : counts) {
        text += fmt::format("\n{:>14} {:5} {:5} {:7} {:9} {:7} {:10} {:6} {:8} {:6}\n",
                            row == "~" ? "Total" : row, count["all"], count["Owner"],
                            count["Claimed"], count["Unclaimed"], 0, 0, count["Drained"], 0, 0);
    }
    return text;
}

Ad scheduler_of(TargetInstance& target) {
    const TaskCounts counts = unfinished_tasks(target.client());
    Ad ad;
    ad.set("MyType", std::string{"Scheduler"});
    for (const char* name : {"Name", "Machine"})
        ad.set(name, target.nodes().empty() ? host_name() : target.nodes().front().name);
    ad.set("TotalRunningJobs", counts.running);
    ad.set("TotalIdleJobs", counts.pending);
    ad.set("TotalHeldJobs", counts.held);
    return ad;
}

std::string scheduler_table(const Ad& ad) {
    const std::size_t width = std::max<std::size_t>(ad.text("Name").size(), 7);
    return fmt::format(
        "{1:{0}} {2:{0}} RunningJobs   IdleJobs   HeldJobs\n\n{3:{0}} {3:{0}} {4:11} {5:10} "
        "{6:10}\n\n"
        "                      TotalRunningJobs      TotalIdleJobs      TotalHeldJobs\n\n{7:>20} "
        "{4:17} {5:18} {6:18}\n",
        width, "Name", "Machine", ad.text("Name"), ad.number("TotalRunningJobs"),
        ad.number("TotalIdleJobs"), ad.number("TotalHeldJobs"), "Total");
}

int condor_status(const Arguments& arguments) {
    const Query query{arguments, "sc|hedd sta|rtd av|ailable cl|aimed r|un com|pact t|otal"};
    TargetInstance target = query.target();
    std::vector<Ad> ads;
    if (query.has("schedd")) ads.push_back(scheduler_of(target));
    for (const message::NodeReport& node : target.nodes()) {
        if (!query.has("schedd")) std::ranges::move(slots_of(node), std::back_inserter(ads));
    }
    std::erase_if(ads, [&](const Ad& ad) {
        const bool is_claimed = ad.text("State") == "Claimed";
        return !query.passes(ad) ||
               !(allows(query.operands, ad.text("Name")) ||
                 allows(query.operands, ad.text("Machine"))) ||
               (query.has("available") &&
                (ad.text("State") != "Unclaimed" || ad.number("Cpus") == 0)) ||
               (query.has("compact") && is_claimed) ||
               ((query.has("claimed") || query.has("run")) && !is_claimed);
    });
    if (!query.print(ads) && !ads.empty())
        cli::print(query.has("schedd") ? scheduler_table(ads.front())
                                       : slot_table(ads, query.has("total")));
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::htcondor

rmgr::cli::Command rmgr::compat::condor_status_command() {
    return foreign_command(
        "[MACHINE...]",
        "Lists a slot for what is free on each machine, and one for each job that runs. -schedd "
        "lists the broker instead. -pool PATH queries another instance, while -pool HOST is "
        "ignored.",
        {"rmgr condor_status -af Machine TotalCpus -compact", "List the machines"},
        htcondor::condor_status);
}
