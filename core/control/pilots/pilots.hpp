// Keeps as many pilots at each site as the waiting jobs could use. With no sites it does nothing.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/control/pilots/pilot_group.hpp"
#include "core/control/system_tasks/system_tasks.hpp"
#include "core/why/explanation.hpp"

namespace rmgr::control {

class Pilots {
public:
    Pilots(PilotGroup::Dependencies dependencies, SystemTasks& system_tasks);

    [[nodiscard]] bool has_any() const;

    // These are part of a batch. `adjust` follows the scheduling pass, and `start_submitters` comes
    // last.
    void node_came_online(NodeId node);
    void reconfigure();
    void adjust(bool closing);
    void start_submitters();
    [[nodiscard]] std::optional<Duration> next_deadline() const { return next_deadline_; }
    message::SiteControlled apply_action(const std::string& user,
                                         const message::ControlSite& request);
    message::SubmitterOrders handle(const std::string& user, const message::SiteListed& listing);
    void handle(const std::string& user, const message::SubmitterReport& report);

    [[nodiscard]] std::vector<message::SiteReport> sites_for(const std::string& user) const;
    // This says how much of a site's own messages is shown: nothing, why a pilot waits there, or
    // its last error too.
    enum class Detail : std::uint8_t { nothing, reason, all };
    // Says what each site does about a waiting job.
    [[nodiscard]] std::vector<SiteProspect> prospects(const Shape& shape, Detail detail) const;
    struct Waiting {
        Cause cause = Cause::pilot;
        std::string text;
    };
    // The result is set for a job that only a site could take.
    [[nodiscard]] std::optional<Waiting> why_waiting(const Shape& shape) const;
    [[nodiscard]] std::vector<Limitation> problems_for(const std::string& user) const;

private:
    PilotGroup& group_of(const std::string& user, const std::string& site);
    PilotGroup& group_of_submitter(const std::string& user, const std::string& site);
    PilotGroup& known_group(const std::string& user, const std::string& site);
    void with_group(const std::string& user, const std::string& site,
                    const std::function<void(const PilotGroup&)>& visit) const;
    void adjust(const std::string& user, bool closing);
    void report_counts(bool closing);
    void add_deadline(std::optional<Duration> time);

    PilotGroup::Dependencies dependencies_;
    State* state_ = dependencies_.state;
    SystemTasks* system_tasks_;
    // The groups are by user, and then by site.
    Undoable<std::map<std::string, std::map<std::string, PilotGroup>>> groups_{state_->undo_log()};
    Undoable<Duration> next_adjustment_{state_->undo_log()};
    std::optional<Duration> next_deadline_;
};

}  // namespace rmgr::control
