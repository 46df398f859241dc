// A site is a place where pilots can be started. It is a [sites.NAME] table of the config.
#pragma once

#include "core/policy/settings.hpp"
#include "core/pool/node.hpp"

namespace rmgr {

enum class SiteKind : std::uint8_t { slurm, htcondor, gridengine, ssh, rmgr };
constexpr auto names(SiteKind /*tag*/) {
    return name_list("slurm", "htcondor", "gridengine", "ssh", "rmgr");
}

struct SiteSettings {
    std::optional<SiteKind> kind;  // The config must set it.
    std::int64_t cpus = 1;
    std::optional<Bytes> memory;
    std::int64_t gpus = 0;
    Duration time = std::chrono::hours{4};
    std::vector<std::string> options;  // They are passed to the site's submit command.
    std::vector<std::string> labels;
    std::vector<std::string> shared;

    std::int64_t max_pilots = 1;
    std::int64_t max_queued = 10;
    Duration delay = std::chrono::seconds{10};  // It applies if our own machines could run the job.
    Duration idle_timeout = std::chrono::minutes{5};
    Duration queue_timeout = std::chrono::hours{24};
    Duration connect_timeout = std::chrono::minutes{1};
    Duration poll_interval = std::chrono::seconds{30};
    Duration retry_delay = std::chrono::seconds{30};
    // The site pauses after this many failures in a row, unless it is 0.
    std::int64_t pause_after = 4;

    std::optional<std::string> login;
    std::vector<std::string> login_options;
    std::optional<std::string> broker;  // Pilots connect to this address.
    std::optional<std::string> program;
    std::optional<std::string> directory;
    std::optional<std::string> before_commands;  // This and `before_pilot` are shell lines.
    std::optional<std::string> before_pilot;
    std::string parallel_environment = "smp";  // Only `gridengine` uses it.
    std::string instance = "system";           // Only `rmgr` uses it.

    // A pilot ends by itself a little before the site would kill it.
    [[nodiscard]] Duration pilot_life() const;
    [[nodiscard]] std::optional<ConfigProblem> fault() const;

    static void fields(auto& self, auto& visit) {
        visit("kind", self.kind);
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("gpus", self.gpus);
        visit("time_s", self.time);
        visit("options", self.options);
        visit("labels", self.labels);
        visit("shared", self.shared);
        visit("max_pilots", self.max_pilots);
        visit("max_queued", self.max_queued);
        visit("delay_s", self.delay);
        visit("idle_timeout_s", self.idle_timeout);
        visit("queue_timeout_s", self.queue_timeout);
        visit("connect_timeout_s", self.connect_timeout);
        visit("poll_interval_s", self.poll_interval);
        visit("retry_delay_s", self.retry_delay);
        visit("pause_after", self.pause_after);
        visit("login", self.login);
        visit("login_options", self.login_options);
        visit("broker", self.broker);
        visit("program", self.program);
        visit("directory", self.directory);
        visit("before_commands", self.before_commands);
        visit("before_pilot", self.before_pilot);
        visit("parallel_environment", self.parallel_environment);
        visit("instance", self.instance);
    }
};

// Returns how often the scheduler is told a pilot's remaining time. It is told the time that will
// remain at the next update, so that it never counts on too much.
Duration ageing_step(Duration left);

// Holds what is known about a site's pilots before another is submitted.
struct Site {
    std::string name;
    const SiteSettings* settings = nullptr;
    Duration grace{};                // A job may run this long beyond its time limit.
    const NodeSpec* seen = nullptr;  // This is its last pilot, if one has joined.

    // Says why the site's pilots cannot run the job. What is unknown until a pilot joins is assumed
    // to fit.
    [[nodiscard]] std::optional<std::string> objection(const Request& request,
                                                       const QueueSettings& queue) const;
    // The site must have no objection to the request.
    [[nodiscard]] std::int64_t tasks_per_pilot(const Request& request) const;
};

// A pilot adds no counted resources, so at every site the pool's own must be enough.
std::optional<std::string> objection_to_use(const Request& request, const Counts& of_pool);

}  // namespace rmgr
