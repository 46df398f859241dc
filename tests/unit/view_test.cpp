#include <doctest/doctest.h>

#include "cmd/cli/wait/progress_bar.hpp"
#include "cmd/io/json.hpp"
#include "core/job/efficiency.hpp"
#include "core/messages/brief.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;
using Flags = std::vector<EfficiencyFlag>;

JobRecord success(std::int64_t cpus, Bytes memory, Usage usage) {
    return {.state = JobState::succeeded,
            .usage = usage,
            .tasks = {.total = 1, .succeeded = 1},
            .limits = {.memory = memory, .cpus = cpus}};
}

TEST_CASE("under a third of a request is far less, and over one and a half times far more") {
    CHECK(efficiency_of(success(3, 3 * gib, {101s, gib + mib, 100s})).flags.empty());
    CHECK(efficiency_of(success(3, 3 * gib, {99s, gib - mib, 100s})).flags ==
          Flags{EfficiencyFlag::cpu_low, EfficiencyFlag::memory_low});
    CHECK(efficiency_of(success(2, 2 * gib, {300s, 3 * gib, 100s})).flags.empty());
    const Efficiency greedy = efficiency_of(success(2, 2 * gib, {400s, 4 * gib, 100s}));
    CHECK(greedy.flags == Flags{EfficiencyFlag::cpu_high, EfficiencyFlag::memory_high});
    CHECK(greedy.cpu == 2.0);
    CHECK(greedy.memory == 2.0);
}

TEST_CASE("a job is not blamed for what it could not have asked less of, or had no time to use") {
    CHECK(efficiency_of(success(1, 200 * mib, {0s, mib, 100s})).flags.empty());
    JobRecord job = success(8, 8 * gib, {0s, mib, 4s});
    CHECK(efficiency_of(job).cpu == 0.0);
    CHECK(efficiency_of(job).flags.empty());
    job.usage.run_time = 100s;
    job.state = JobState::failed;
    CHECK(efficiency_of(job).flags.empty());
    job.tasks = {.total = 1000, .succeeded = 1000};
    CHECK_FALSE(efficiency_of(job).cpu);
}

TEST_CASE("a progress line gives up its bar before its figures") {
    const TaskCounts tasks{.total = 1000, .pending = 500, .succeeded = 497, .failed = 3};
    CHECK(cli::progress_line(tasks, 20, 48) == "[#####-----]  500/1000  3 failed  20/s  25s left");
    CHECK(cli::progress_line(tasks, 0.1, 44) == "500/1000  3 failed  6.0/min  1h23m left");
    CHECK(cli::progress_line(tasks, {}, 8) == "500/1000");
}

TEST_CASE("a brief record comes back as it was, over another, and a cut one is refused") {
    const JobRecord task{.id = 1'000'000'007,
                         .task = 0,
                         .name = std::string{"a\0\xff", 3},
                         .state = JobState::failed,
                         .reason = Reason::exit,
                         .exit_code = -1,
                         .command = {"", "b"},
                         .ended_at = WallTime{1234567890123ms},
                         .usage = {.cpu = 1500ms}};
    std::string bytes;
    append_brief(bytes, task);
    append_brief(bytes, {});
    std::string_view rest = bytes;
    JobRecord read;
    take_brief(rest, read);
    CHECK(to_json(read) == to_json(task));
    std::string_view cut = rest.substr(0, rest.size() - 1);
    take_brief(rest, read);
    CHECK(to_json(read) == to_json(JobRecord{}));
    CHECK(rest.empty());
    CHECK_THROWS_AS(take_brief(cut, read), Error);
}

}  // namespace
}  // namespace rmgr
