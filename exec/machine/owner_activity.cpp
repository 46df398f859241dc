#include "exec/machine/owner_activity.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

std::vector<std::string> matches_of(const std::string& pattern) {
    glob_t found{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
    ::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
    const std::span paths{found.gl_pathv, found.gl_pathc};
    std::vector<std::string> all(paths.begin(), paths.end());
    ::globfree(&found);
    return all;
}

std::vector<pid_t> executors() {
    std::vector<pid_t> found;
    for (const std::string& name : entries_of("/proc")) {
        const auto pid = parse_integer(name);
        if (pid && read_file("/proc/" + name + "/comm") == "rmgr-executor\n")
            found.push_back(static_cast<pid_t>(*pid));
    }
    return found;
}

// A user who types into `rmgr run` does not count as the machine's owner.
bool is_a_jobs_terminal(const std::string& device) {
    if (!device.starts_with("/dev/pts/")) return false;
    const std::string mark = fmt::format("tty-index:\t{}\n", last_name_of(device));
    return std::ranges::any_of(executors(), [&](pid_t pid) {
        return std::ranges::any_of(
            matches_of(fmt::format("/proc/{}/fdinfo/*", pid)),
            [&](const std::string& path) { return read_file(path).value_or("").ends_with(mark); });
    });
}

// The interrupt count shows use of a built-in keyboard without the right to read the device.
std::string keyboard_interrupts() {
    const std::string table = read_file("/proc/interrupts").value_or("");
    std::string lines;
    for (const std::string_view line : split(table, '\n')) {
        if (line.ends_with("i8042")) lines += line;
    }
    return lines;
}

std::optional<Duration> cpu_time_in(const CgroupLayout& jobs) {
    if (jobs.kind == Confinement::cgroup2) {
        const std::string counters =
            read_file(jobs.folders.front().path + "/cpu.stat").value_or("");
        return Duration{keyed_number(counters, "usage_usec").value_or(0)};
    }
    const auto folder = jobs.folder_of("cpuacct");
    if (!folder) return std::nullopt;
    return Duration{number_in_file(*folder + "/cpuacct.usage").value_or(0) / 1000};
}

}  // namespace

// The events are discarded unread, so that rmgr never learns what was typed.
bool InputWatch::has_events(const std::string& device) {
    UniqueFd& file = event_devices_[device];
    if (!file) file.reset(::open(device.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::array<char, 4 * kib> events;  // NOLINT(*-member-init): never read
    bool any = false;
    while (::read(file.get(), events.data(), events.size()) > 0) any = true;
    if (errno != EAGAIN) file.reset();
    return any;
}

Duration InputWatch::idle_time(const std::vector<std::string>& patterns) {
    const WallTime now = wall_time();
    const WallTime before = last_input_ = std::min(last_input_, now);
    for (const std::string& pattern : patterns) {
        if (pattern.starts_with("/dev/input/")) {
            const std::string last = std::exchange(interrupts_, keyboard_interrupts());
            if (!last.empty() && last != interrupts_) last_input_ = now;
        }
        for (const std::string& device : matches_of(pattern)) {
            if (device.starts_with("/dev/input/")) {
                if (has_events(device)) last_input_ = now;
                continue;
            }
            // A terminal's access time is the time of its last input, to within 8 seconds.
            struct stat status{};
            if (::stat(device.c_str(), &status) != 0) continue;
            const WallTime read_at{std::chrono::seconds{status.st_atim.tv_sec}};
            if (read_at > before && read_at <= now && !is_a_jobs_terminal(device))
                last_input_ = std::max(last_input_, read_at);
        }
    }
    return now - last_input_;
}

Duration cpu_time_outside(const CgroupLayout& jobs) {
    const std::string counters = read_file("/proc/stat").value_or("");
    const auto ticks = words_of(std::string_view{counters}.substr(0, counters.find('\n')));
    Duration all{};
    // These three columns are the user, nice and system time.
    for (std::size_t index = 1; index <= 3 && index < ticks.size(); ++index)
        all +=
            Duration{parse_integer(ticks[index]).value_or(0) * 1'000'000 / ::sysconf(_SC_CLK_TCK)};
    if (const auto ours = cpu_time_in(jobs)) return all - *ours;
    // Each process's CPU time includes that of the children that it has waited for.
    all -= find_process(::getpid()).value_or(Process{}).cpu;
    for (const pid_t executor : executors()) {
        all -= find_process(executor).value_or(Process{}).cpu;
        for (const Process& process : descendants_of(executor)) all -= process.cpu;
    }
    return all;
}

bool is_on_battery() {
    bool discharging = false;
    for (const std::string& supply : matches_of("/sys/class/power_supply/*")) {
        const auto says = [&](const char* file, std::string_view word) {
            return trim(read_file(supply + file).value_or("")) == word;
        };
        if (says("/scope", "Device")) continue;  // for example, a mouse's battery
        if (!says("/type", "Battery") && says("/online", "1")) return false;
        discharging = discharging || says("/status", "Discharging");
    }
    return discharging;
}

}  // namespace rmgr
