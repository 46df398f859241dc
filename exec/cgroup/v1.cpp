// Implements Cgroup for cgroup v1, where any controller may be missing.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "exec/cgroup/common.hpp"
#include "exec/cgroup/cpuset_v1.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t default_shares = 1024;
// Only the ratios between jobs matter. This value stays below the kernel's maximum for up to 2,600
// CPUs.
constexpr std::int64_t shares_of_a_cpu = 100;

// The eventfd counts each time that this cgroup, or one above it, runs out of memory. If the kernel
// refuses the registration, it stays at 0 and the next sample notices the kill.
UniqueFd open_oom_event_fd(const std::string& folder, const UniqueFd& oom_control) {
    UniqueFd events{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (!events) throw_failure("cannot watch the job's memory", errno);
    try_write(folder + "/cgroup.event_control",
              fmt::format("{} {}", events.get(), oom_control.get()));
    return events;
}

eventfd_t read_count(const UniqueFd& events) {
    eventfd_t count = 0;
    ::eventfd_read(events.get(), &count);
    return count;
}

class Cgroup1 final : public CommonCgroup {
public:
    explicit Cgroup1(const CgroupLayout& layout)
        : CommonCgroup(layout, "memory.usage_in_bytes"),
          layout_(layout),
          memory_(layout.folder_of("memory")),
          freezer_(layout.folder_of("freezer")),
          cpuset_folder_(layout.folder_of("cpuset")),
          shares_(layout.folder_of("cpu"), "cpu.shares"),
          quota_(layout.folder_of("cpu"), "cpu.cfs_quota_us", "-1") {
        // Unlike cgroup.procs, `tasks` lets a thread move itself without a machine-wide lock.
        for (const CgroupFolder& folder : layout.folders) {
            if (layout.is_on_demand(folder)) continue;
            tasks_.push_back(open_control(folder.path + "/tasks", O_WRONLY));
            always_in_cpuset_ = always_in_cpuset_ || folder.path == cpuset_folder_;
        }
        if (const auto cpu = layout.folder_of("cpu")) {
            // Against other work, the instance weighs as much as one process for each of its CPUs.
            try_write(parent_of(*cpu) + "/cpu.shares",
                      std::to_string(default_shares * affinity_of().size()));
        }
        if (const auto cpuacct = layout.folder_of("cpuacct")) {
            cpu_usage_ = open_control(*cpuacct + "/cpuacct.usage", O_RDONLY);
        }
        if (memory_) {
            memory_stat_ = open_control(*memory_ + "/memory.stat", O_RDONLY);
            oom_control_ = open_control(*memory_ + "/memory.oom_control", O_RDONLY);
        }
    }

    [[nodiscard]] CgroupEntry entry() const override {
        CgroupEntry entry;
        for (const UniqueFd& file : tasks_) entry.files.push_back(file.get());
        if (in_cpuset_ && !always_in_cpuset_) entry.files.push_back(cpuset_->tasks());
        return entry;
    }

    void limit_memory(Bytes limit) override {
        if (!memory_) return;
        const std::string bytes = std::to_string(limit);
        write_control(*memory_ + "/memory.limit_in_bytes", bytes);
        if (!try_write(*memory_ + "/memory.memsw.limit_in_bytes", bytes)) {
            // This kernel does not count swap, so the job must be kept from swapping.
            try_write(*memory_ + "/memory.swappiness", "0");
        }
        // The cgroup may have inherited a setting that would make the job hang at its limit.
        try_write(*memory_ + "/memory.oom_control", "0");

        oom_events_ = open_oom_event_fd(*memory_, oom_control_);
        const std::string parent = parent_of(*memory_);
        parent_oom_events_ =
            open_oom_event_fd(parent, open_control(parent + "/memory.oom_control", O_RDONLY));
    }

    void limit_cpu_and_processes(const Limits& limits) override {
        shares_.set(std::to_string(shares_of_a_cpu * limits.cpus));
        limit_processes(limits);
        try {
            quota_.set(limits.cpu_limit == CpuLimit::hard
                           ? std::to_string((quota_period * limits.cpus).count())
                           : "-1");
        } catch (const Error&) {
            // The kernel refuses a quota if a tighter one applies further up, or if it supports
            // none.
            quota_.set("-1");
        }
    }

    bool place(const Placement& placement) override {
        if (!cpuset_folder_) return false;
        in_cpuset_ = always_in_cpuset_ || !placement.cpus.empty();
        if (in_cpuset_) cpuset().place(placement);
        return true;
    }

    bool move_to(const RangeSet& cpus) override {
        if (!cpuset_folder_) return false;
        cpuset().place({cpus});
        if (!in_cpuset_) cpuset().move_members_in(layout_);
        in_cpuset_ = true;
        return true;
    }

    bool freeze(bool frozen) override {
        return freezer_ && try_write(*freezer_ + "/freezer.state", frozen ? "FROZEN" : "THAWED");
    }

    [[nodiscard]] std::optional<Duration> cpu_time() const override {
        const auto nanoseconds = parse_integer(trim(reread(cpu_usage_)));
        if (!nanoseconds) return std::nullopt;
        return std::chrono::floor<Duration>(std::chrono::nanoseconds{*nanoseconds});
    }

    [[nodiscard]] std::optional<MemoryUse> memory() const override {
        if (!memory_) return std::nullopt;
        const std::string stat = reread(memory_stat_);
        return MemoryUse{keyed_number(stat, "total_rss").value_or(0),
                         keyed_number(stat, "total_shmem").value_or(0)};
    }

    [[nodiscard]] std::optional<Bytes> peak_charged() const override {
        return memory_ ? number_in_file(*memory_ + "/memory.max_usage_in_bytes") : std::nullopt;
    }

    [[nodiscard]] std::int64_t oom_kills() const override {
        return keyed_number(reread(oom_control_), "oom_kill").value_or(0);
    }

    // The peak may stay a few pages below the limit. File cache can also take it there, so an OOM
    // event that the parent has seen too was not caused by this limit.
    [[nodiscard]] bool reached_memory_limit() const override {
        if (!memory_) return false;
        count_oom_events();
        if (parent_oom_count_ > 0 && oom_count_ <= parent_oom_count_) return false;
        const auto peak =
            std::max(peak_charged(), number_in_file(*memory_ + "/memory.memsw.max_usage_in_bytes"));
        const auto limit = number_in_file(*memory_ + "/memory.limit_in_bytes");
        return peak && limit && *peak >= *limit / 10 * 9;
    }

    [[nodiscard]] int oom_event_fd() const override { return oom_events_.get(); }
    void read_oom_events() override { count_oom_events(); }

private:
    void count_oom_events() const {
        oom_count_ += read_count(oom_events_);
        parent_oom_count_ += read_count(parent_oom_events_);
    }

    Cpuset1& cpuset() { return cpuset_ ? *cpuset_ : cpuset_.emplace(*cpuset_folder_); }

    CgroupLayout layout_;
    std::optional<std::string> memory_;
    std::optional<std::string> freezer_;
    std::optional<std::string> cpuset_folder_;
    Setting shares_;
    Setting quota_;
    std::optional<Cpuset1> cpuset_;
    bool always_in_cpuset_ = false;  // cpuset shares its hierarchy with another controller
    bool in_cpuset_ = false;
    std::vector<UniqueFd> tasks_;
    UniqueFd cpu_usage_;
    UniqueFd memory_stat_;
    UniqueFd oom_control_;
    UniqueFd oom_events_;
    UniqueFd parent_oom_events_;
    mutable eventfd_t oom_count_ = 0;
    mutable eventfd_t parent_oom_count_ = 0;
};

}  // namespace

std::unique_ptr<Cgroup> open_cgroup1(const CgroupLayout& layout) {
    return std::make_unique<Cgroup1>(layout);
}

}  // namespace rmgr
