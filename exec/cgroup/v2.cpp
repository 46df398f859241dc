// Implements Cgroup for cgroup v2, where freezing and CPU time need no controller.
#include <fcntl.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "exec/cgroup/common.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t default_weight = 100;
// Only the ratios between jobs matter. This value leaves room for 1,000 CPUs.
constexpr std::int64_t weight_of_a_cpu = 10;

std::string weight_text(std::int64_t weight) {
    constexpr std::int64_t max_weight = 10'000;
    return std::to_string(std::min(weight, max_weight));
}

class Cgroup2 final : public CommonCgroup {
public:
    explicit Cgroup2(const CgroupLayout& layout)
        : CommonCgroup(layout, "memory.current"),
          path_(layout.folders.at(0).path),
          folder_(open_control(path_, O_RDONLY | O_DIRECTORY)),
          procs_(open_control(path_ + "/cgroup.procs", O_WRONLY)),
          cpu_stat_(open_control(path_ + "/cpu.stat", O_RDONLY)),
          has_cpuset_(layout.folder_of("cpuset")),
          weight_(layout.folder_of("cpu"), "cpu.weight"),
          quota_(path_exists(path_ + "/cpu.max") ? std::optional{path_} : std::nullopt, "cpu.max",
                 "max"),
          oom_group_(layout.folder_of("memory"), "memory.oom.group", "0"),
          cpus_(path_, "cpuset.cpus"),
          nodes_(path_, "cpuset.mems", "\n") {
        // Against other work, the instance weighs as much as one process for each of its CPUs.
        try_write(parent_of(path_) + "/cpu.weight", weight_text(default_weight * all_cpus_.size()));
        if (!layout.folder_of("memory")) return;
        memory_stat_ = open_control(path_ + "/memory.stat", O_RDONLY);
        memory_events_ = open_control(path_ + "/memory.events", O_RDONLY);
    }

    [[nodiscard]] CgroupEntry entry() const override { return {folder_.get(), {procs_.get()}}; }

    void limit_memory(Bytes limit) override {
        if (!memory_stat_) return;
        write_control(path_ + "/memory.max", std::to_string(limit));
        // v2 cannot limit the sum of memory and swap, so the job gets no swap.
        try_write(path_ + "/memory.swap.max", "0");
    }

    void limit_cpu_and_processes(const Limits& limits) override {
        weight_.set(weight_text(weight_of_a_cpu * limits.cpus));
        quota_.set(limits.cpu_limit == CpuLimit::hard
                       ? std::to_string((quota_period * limits.cpus).count())
                       : "max");
        limit_processes(limits);
    }

    void kill_together(bool together) override { oom_group_.set(together ? "1" : "0"); }

    // The CPUs are always written, because entering a cpuset can undo the inherited affinity.
    bool place(const Placement& placement) override {
        if (!has_cpuset_) return false;
        cpus_.set((placement.cpus.empty() ? all_cpus_ : placement.cpus).text());
        nodes_.set(placement.memory_nodes.text() + '\n');
        return true;
    }

    bool freeze(bool frozen) override {
        return try_write(path_ + "/cgroup.freeze", frozen ? "1" : "0");
    }

    [[nodiscard]] std::optional<Duration> cpu_time() const override {
        const auto microseconds = keyed_number(reread(cpu_stat_), "usage_usec");
        if (!microseconds) return std::nullopt;
        return Duration{*microseconds};
    }

    [[nodiscard]] std::optional<MemoryUse> memory() const override {
        if (!memory_stat_) return std::nullopt;
        const std::string stat = reread(memory_stat_);
        return MemoryUse{keyed_number(stat, "anon").value_or(0),
                         keyed_number(stat, "shmem").value_or(0)};
    }

    // This file exists from Linux 5.19 on.
    [[nodiscard]] std::optional<Bytes> peak_charged() const override {
        return number_in_file(path_ + "/memory.peak");
    }

    // `oom_kill` alone is not enough, because it also counts kills in a nested instance's jobs.
    [[nodiscard]] std::int64_t oom_kills() const override {
        if (keyed_number(reread(memory_events_), "oom_kill").value_or(0) == 0) return 0;
        const std::string own = read_file(path_ + "/memory.events.local").value_or("");
        const auto group_kills = keyed_number(own, "oom_group_kill");
        if (!group_kills) return 1;  // before Linux 5.17 the two cannot be told apart
        return *group_kills + keyed_number(own, "oom_kill").value_or(0);
    }

    [[nodiscard]] bool reached_memory_limit() const override {
        return keyed_number(reread(memory_events_), "oom").value_or(0) > 0;
    }

private:
    std::string path_;
    UniqueFd folder_;
    UniqueFd procs_;
    UniqueFd cpu_stat_;
    UniqueFd memory_stat_;
    UniqueFd memory_events_;
    bool has_cpuset_;
    RangeSet all_cpus_ = affinity_of();
    Setting weight_;
    Setting quota_;
    Setting oom_group_;
    Setting cpus_;
    Setting nodes_;
};

}  // namespace

std::unique_ptr<Cgroup> open_cgroup2(const CgroupLayout& layout) {
    return std::make_unique<Cgroup2>(layout);
}

}  // namespace rmgr
