// Cgroup v1, where each of memory, cpuacct and freezer may be missing.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "core/text.hpp"
#include "exec/cgroup/cgroup.hpp"
#include "exec/kernel_files.hpp"
#include "exec/shortage.hpp"

namespace rmgr {
namespace {

class Cgroup1 final : public Cgroup {
public:
    explicit Cgroup1(const CgroupLayout& layout)
        : memory_(layout.folder_of("memory")), freezer_(layout.folder_of("freezer")) {
        // Unlike cgroup.procs, `tasks` lets a thread move itself without a machine-wide lock.
        for (const CgroupFolder& folder : layout.folders) {
            tasks_.push_back(open_control(folder.path + "/tasks", O_WRONLY));
        }
        if (const auto cpuacct = layout.folder_of("cpuacct")) {
            cpu_usage_ = open_control(*cpuacct + "/cpuacct.usage", O_RDONLY);
        }
        if (memory_) {
            memory_stat_ = open_control(*memory_ + "/memory.stat", O_RDONLY);
            oom_control_ = open_control(*memory_ + "/memory.oom_control", O_RDONLY);
        }
    }

    [[nodiscard]] CgroupEntrance entrance() const override {
        CgroupEntrance entrance;
        for (const UniqueFd& file : tasks_) entrance.files.push_back(file.get());
        return entrance;
    }

    void limit_memory(Bytes most) override {
        if (!memory_) return;
        const std::string bytes = std::to_string(most);
        write_control(*memory_ + "/memory.limit_in_bytes", bytes);
        if (!try_write(*memory_ + "/memory.memsw.limit_in_bytes", bytes)) {
            // Swap is not counted here, so keep the job from escaping into it.
            try_write(*memory_ + "/memory.swappiness", "0");
        }
        // A parent may have handed down a setting under which the job would hang at its limit.
        try_write(*memory_ + "/memory.oom_control", "0");

        alarm_.reset(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
        if (!alarm_) throw_failure("cannot watch the job's memory", errno);
        // Where this is refused, the next sample notices the kill.
        try_write(*memory_ + "/cgroup.event_control",
                  fmt::format("{} {}", alarm_.get(), oom_control_.get()));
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

    [[nodiscard]] std::int64_t oom_kills() const override {
        return keyed_number(reread(oom_control_), "oom_kill").value_or(0);
    }

    // The high-water mark may stay a few pages short of the limit.
    [[nodiscard]] bool reached_memory_limit() const override {
        if (!memory_) return false;
        const auto peak = std::max(number_in_file(*memory_ + "/memory.max_usage_in_bytes"),
                                   number_in_file(*memory_ + "/memory.memsw.max_usage_in_bytes"));
        const auto limit = number_in_file(*memory_ + "/memory.limit_in_bytes");
        return peak && limit && *peak >= *limit / 10 * 9;
    }

    [[nodiscard]] int oom_alarm() const override { return alarm_.get(); }

private:
    std::optional<std::string> memory_;
    std::optional<std::string> freezer_;
    std::vector<UniqueFd> tasks_;
    UniqueFd cpu_usage_;
    UniqueFd memory_stat_;
    UniqueFd oom_control_;
    UniqueFd alarm_;
};

}  // namespace

std::unique_ptr<Cgroup> open_cgroup1(const CgroupLayout& layout) {
    return std::make_unique<Cgroup1>(layout);
}

}  // namespace rmgr
