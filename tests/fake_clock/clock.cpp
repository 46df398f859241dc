// Preloaded, it sets a process's wall clock ahead by as many days as the file named by
// FAKE_CLOCK_FILE has bytes. Monotonic clocks are left alone, as in a real step.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
    constexpr time_t seconds_a_day = 86'400;
    const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
    if (clock != CLOCK_REALTIME && clock != CLOCK_REALTIME_COARSE) return result;
    const char* file = std::getenv("FAKE_CLOCK_FILE");  // NOLINT(concurrency-mt-unsafe)
    if (struct stat status{}; file != nullptr && ::stat(file, &status) == 0) {
        time->tv_sec += status.st_size * seconds_a_day;
    }
    return result;
}
