// Builds scenes, and asks the broker only for what the screen shows. Its calls block.
#pragma once

#include <optional>
#include <vector>

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/top/job_order.hpp"
#include "cmd/cli/top/log_tail.hpp"
#include "cmd/cli/top/scene.hpp"
#include "cmd/cli/top/usage_sampler.hpp"

namespace rmgr::cli::top {

class SceneBuilder {
public:
    // The builder never starts a broker.
    SceneBuilder(const Instance& instance, const Selector& filter, Screen screen);

    [[nodiscard]] Client& client() { return client_; }
    [[nodiscard]] const Scene& scene() const { return scene_; }

    // These three mark data as out of date, so that the next `refresh` fetches it.
    void note_changes(const RangeSet& jobs);
    void note_unknown_changes();
    void note_time_passed();

    void refresh(const Focus& focus);
    // Adds the live usage of running jobs. Returns false if that changed nothing.
    bool measure();

private:
    void fill(const Focus& focus);
    void update_status();
    void update_gpus();
    void update_order();
    void update_rows();
    void write_page();

    Client client_;
    Screen screen_;
    JobOrder jobs_;
    UsageSampler sampler_;
    LogTail log_;
    Scene scene_;
    RangeSet changed_;
    // These workers were present when the pool was last searched for GPUs.
    std::vector<std::optional<std::int64_t>> searched_workers_;
    struct Stale {
        bool all_jobs = true;
        bool status = true;
        bool gpus = true;
        bool order = true;
        bool page = true;
    } stale_;
};

}  // namespace rmgr::cli::top
