// Keeps as many pilots at each site as the waiting jobs could use. With no sites it does nothing.
#pragma once

#include "core/control/pilots/pilot_group.hpp"
#include "core/control/system_tasks/system_tasks.hpp"
#include "core/why/explanation.hpp"

namespace rmgr::control {

class Pilots {
public:
    Pilots(PilotGroup::Dependencies dependencies, SystemTasks& system_tasks);

    [[nodiscard]] bool has_any() const;
    [[nodiscard]] bool is_in_use() const { return !state_->config().sites.empty() || has_any(); }

    // These are part of a batch; `adjust` follows its scheduling pass, and `start_rounds` is last.
    void node_came_online(NodeId node);
    void reconfigure();
    void adjust(bool closing);
    void start_rounds();
    [[nodiscard]] std::optional<Duration> next_deadline() const { return next_wake_; }
    message::SiteControlled obey(const std::string& user, const message::ControlSite& request);
    message::SubmitterOrders take(const std::string& user, const message::SiteListed& listing);
    void take(const std::string& user, const message::SubmitterReport& report);

    [[nodiscard]] std::vector<message::SiteReport> sites_for(const std::string& user) const;
    // How much of a site's own words: none, why it keeps a pilot waiting, or its last error too.
    enum class Quote : std::uint8_t { nothing, reason, all };
    // For a job in line: what each site does about it.
    [[nodiscard]] std::vector<SiteProspect> prospects(const Shape& shape, Quote quote) const;
    struct Waiting {
        Cause cause = Cause::pilot;
        std::string text;
    };
    // Set for one that only a site could take.
    [[nodiscard]] std::optional<Waiting> why_waiting(const Shape& shape) const;
    [[nodiscard]] std::vector<Limitation> problems_for(const std::string& user) const;

private:
    PilotGroup& group_of(const std::string& user, const std::string& site);
    PilotGroup& known_group(const std::string& user, const std::string& site);
    void inspect(const std::string& user, const std::string& site,
                 const std::function<void(const PilotGroup&)>& visit) const;
    void steer(const std::string& user, bool closing);
    void report_counts(bool closing);
    void wake_by(std::optional<Duration> time);

    PilotGroup::Dependencies dependencies_;
    State* state_ = dependencies_.state;
    SystemTasks* system_tasks_;
    // The groups are by user, and then by site.
    Undoable<std::map<std::string, std::map<std::string, PilotGroup>>> groups_{state_->undo_log()};
    Undoable<Duration> next_steering_{state_->undo_log()};
    std::optional<Duration> next_wake_;
};

}  // namespace rmgr::control
