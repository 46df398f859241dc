#include "cmd/cli/top/usage_sampler.hpp"

#include <algorithm>

#include "cmd/api/operations/job_queries.hpp"
#include "cmd/cli/top/job_order.hpp"

namespace rmgr::cli::top {
namespace {

using Seconds = std::chrono::duration<double>;
using Usages = std::map<JobKey, Usage>;

// Over a shorter time, a rate is mostly noise.
constexpr Duration shortest_span = std::chrono::milliseconds{250};
constexpr Duration freshness = std::chrono::milliseconds{750};  // of a reading
constexpr std::int64_t tasks_sampled = 16;                      // of an array

bool is_measurable(const JobRecord& job) {
    return has_live_usage(job) || (!job.redacted && job.state == JobState::running);
}

// The answers come in any order. If the connection is lost, some are missing.
Usages inspect(Client& client, const std::vector<JobKey>& tasks) {
    std::map<Ref, JobKey> open;
    for (const JobKey& key : tasks) open[client.send(message::Inspect{key.id, key.task})] = key;
    Usages usages;
    for (bool connected = true; connected && !open.empty();) {
        Link& link = client.link();
        link.wait();
        link.flush();
        connected = link.fill();
        while (const auto frame = client.next()) {
            const auto asked = open.extract(frame->ref());
            if (!asked) continue;
            if (const auto progress = frame->as<message::Inspection>().progress)
                usages[asked.mapped()] = progress->usage;
        }
    }
    return usages;
}

// Returns the average since the last reading of this attempt, or else since the attempt started.
std::optional<double> cpus_used(const Usage& now, Usage before) {
    if (!now.cpu || !now.run_time) return std::nullopt;
    if (now.run_time < before.run_time || now.cpu < before.cpu) before = {};
    const Duration span = *now.run_time - before.run_time.value_or(Duration{});
    if (span < shortest_span) return std::nullopt;
    return Seconds{*now.cpu - before.cpu.value_or(Duration{})} / Seconds{span};
}

LiveUse use_of(const Usages& now, const Usages& before) {
    LiveUse use;
    double sum = 0;
    int rates = 0;
    for (const auto& [key, usage] : now) {
        use.peak_memory = std::max(use.peak_memory, usage.peak_memory);
        use.run_time = usage.run_time;
        if (const auto cpus = cpus_used(usage, before.contains(key) ? before.at(key) : Usage{})) {
            sum += *cpus;
            ++rates;
        }
    }
    if (rates > 0) use.cpus = sum / rates;
    return use;
}

}  // namespace

bool UsageSampler::read(Client& client, const Rows& rows) {
    std::erase_if(readings_, [&](const auto& entry) {
        return !rows.contains(entry.first) || !is_measurable(rows.at(entry.first).job);
    });
    const auto now = Clock::now();
    std::map<JobKey, std::vector<JobKey>> due;
    std::vector<JobKey> asked;
    for (const auto& [key, row] : rows) {
        if (!is_measurable(row.job) || now - readings_[key].time < freshness) continue;
        const std::vector<JobKey>& tasks = due[key] =
            row.job.is_whole_array()
                ? first_tasks(client, key.id, {JobState::running}, tasks_sampled)
                : std::vector{key};
        asked.insert(asked.end(), tasks.begin(), tasks.end());
    }
    Usages answers = inspect(client, asked);
    for (const auto& [key, tasks] : due) {
        Usages own;
        for (const JobKey& task : tasks) own.insert(answers.extract(task));
        Reading& reading = readings_[key];
        const LiveUse before = std::exchange(reading.use, use_of(own, reading.tasks));
        // An array's tasks may all have just started.
        if (!reading.use.cpus && !own.empty()) reading.use.cpus = before.cpus;
        reading.tasks = std::move(own);
        reading.time = now;
    }
    return !due.empty();
}

void UsageSampler::fill(Rows& rows) const {
    for (auto& [key, row] : rows) {
        const auto found = readings_.find(key);
        row.live =
            found != readings_.end() && is_measurable(row.job) ? found->second.use : LiveUse{};
        if (row.job.state == JobState::paused) row.live.cpus.reset();
    }
}

}  // namespace rmgr::cli::top
