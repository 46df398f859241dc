#include "exec/process/priority.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <string_view>

namespace rmgr {
namespace {

constexpr std::string_view niceness_key = "niceness=";
constexpr std::string_view io_key = "ioprio=";
constexpr int min_niceness = -20;
// These come from linux/ioprio.h, which some kernels ship in a form that is not valid C++.
constexpr int io_of_process = 1;
constexpr int first_io_class = 1 << 13;

std::optional<int> find(const std::vector<std::string>& entries, std::string_view key) {
    for (std::string_view entry : entries) {
        if (!entry.starts_with(key)) continue;
        entry.remove_prefix(key.size());
        int value = 0;
        if (std::from_chars(entry.begin(), entry.end(), value).ec == std::errc{}) return value;
    }
    return std::nullopt;
}

int own_niceness() {
    return ::getpriority(PRIO_PROCESS, 0);
}

int own_io_priority() {
    const int value = static_cast<int>(::syscall(SYS_ioprio_get, io_of_process, 0));
    // Some kernels report "none" with a level, which they then refuse to set.
    return value < first_io_class ? 0 : value;
}

int lowest_niceness() {
    const int now = own_niceness();
    // Being root is not enough in a container, so we try the change.
    if (::setpriority(PRIO_PROCESS, 0, min_niceness) == 0) {
        ::setpriority(PRIO_PROCESS, 0, now);
        return min_niceness;
    }
    rlimit limit{};
    ::getrlimit(RLIMIT_NICE, &limit);
    return std::min(now, 20 - static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 40)));
}

}  // namespace

void Priority::apply() const {
    if (niceness) ::setpriority(PRIO_PROCESS, 0, *niceness);
    if (io) ::syscall(SYS_ioprio_set, io_of_process, 0, *io);
}

void reset_priority() {
    Priority{.niceness = 0, .io = 0}.apply();
    if (::sched_getscheduler(0) == SCHED_OTHER) return;
    const sched_param none{};
    ::sched_setscheduler(0, SCHED_OTHER, &none);
}

void add_own_priority(std::vector<std::string>& soft) {
    soft.push_back(fmt::format("{}{}", niceness_key, own_niceness()));
    soft.push_back(fmt::format("{}{}", io_key, own_io_priority()));
}

void add_highest_priority(std::vector<std::string>& hard) {
    hard.push_back(fmt::format("{}{}", niceness_key, lowest_niceness()));
}

Priority priority_change_to_reach(const std::vector<std::string>& soft) {
    Priority change{find(soft, niceness_key), find(soft, io_key)};
    if (const int now = own_niceness(); change.niceness == now) {
        change.niceness.reset();
    } else if (change.niceness && *change.niceness < now) {
        change.niceness = std::max(*change.niceness, lowest_niceness());
    }
    if (change.io == own_io_priority()) change.io.reset();
    return change;
}

std::optional<std::string> priority_out_of_reach(const std::vector<std::string>& soft,
                                                 const std::vector<std::string>& hard) {
    const auto wanted = find(soft, niceness_key);
    const auto best = find(hard, niceness_key);
    if (!wanted || !best || *wanted >= *best) return std::nullopt;
    return fmt::format(
        "the job's niceness will be {}, not your {}, because the broker cannot lower its own; "
        "running 'rmgr restart' from this shell may fix that",
        *best, *wanted);
}

std::optional<Limitation> priority_limitation(const std::vector<std::string>& hard) {
    const int best = find(hard, niceness_key).value_or(0);
    if (best <= 0) return std::nullopt;
    return Limitation{
        "niceness",
        fmt::format(
            "jobs run at niceness {} or more, because the broker was started with that niceness",
            best),
        "run 'rmgr restart' without nice"};
}

}  // namespace rmgr
