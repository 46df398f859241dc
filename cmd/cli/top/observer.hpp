// Makes scenes by asking the broker, for no more than the screen shows. Its calls block.
#pragma once

#include <optional>
#include <vector>

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/top/job_order.hpp"
#include "cmd/cli/top/log_tail.hpp"
#include "cmd/cli/top/meter.hpp"
#include "cmd/cli/top/scene.hpp"

namespace rmgr::cli::top {

class Observer {
public:
    // It never starts a broker.
    Observer(const Instance& instance, const Selector& filter, Screen screen);

    [[nodiscard]] Client& client() { return client_; }
    [[nodiscard]] const Scene& scene() const { return scene_; }

    // Each of these three says what is out of date. The next `look` asks for it.
    void note_changes(const RangeSet& jobs);
    void note_unknown_changes();
    void note_time_passed();

    void look(const Focus& focus);
    // Adds live use. False if that changed nothing.
    bool measure();

private:
    void fill(const Focus& focus);
    void update_status();
    void update_cards();
    void update_order();
    void update_rows();
    void write_page();

    Client client_;
    Screen screen_;
    JobOrder jobs_;
    Meter meter_;
    LogTail log_;
    Scene scene_;
    RangeSet changed_;
    // Which workers there were when the pool was last searched for GPUs.
    std::vector<std::optional<std::int64_t>> searched_workers_;
    struct Stale {
        bool all_jobs = true;
        bool status = true;
        bool cards = true;
        bool order = true;
        bool page = true;
    } stale_;
};

}  // namespace rmgr::cli::top
