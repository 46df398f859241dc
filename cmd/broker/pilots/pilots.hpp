// Keeps as many pilots at each site as the waiting jobs could use. With no sites it does nothing.
#pragma once

#include "cmd/broker/chores/chores.hpp"
#include "cmd/broker/pilots/fleet.hpp"
#include "core/why/explanation.hpp"

namespace rmgr {

class Pilots {
public:
    // `wake` asks for a batch.
    Pilots(Loop& loop, Fleet::Means means, Chores& chores, Callback wake);
    Pilots(const Pilots&) = delete;
    Pilots& operator=(const Pilots&) = delete;
    ~Pilots() = default;

    // Again after a batch was undone.
    void load();
    [[nodiscard]] bool has_any() const;
    [[nodiscard]] bool is_in_use() const { return !means_.config->sites.empty() || has_any(); }

    // These are part of a batch; `look` follows its scheduling pass, and `start_rounds` is last.
    void meet(NodeId node);
    void reconfigure();
    void look(bool closing);
    void start_rounds();
    message::SiteSteered obey(const std::string& user, const message::SteerSite& request);
    message::FactoryOrders take(const std::string& user, const message::SiteListed& listing);
    void take(const std::string& user, const message::RoundDone& report);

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
    Fleet& fleet_of(const std::string& user, const std::string& site);
    Fleet& known_fleet(const std::string& user, const std::string& site);
    void inspect(const std::string& user, const std::string& site,
                 const std::function<void(const Fleet&)>& visit) const;
    void steer(const std::string& user, bool closing);
    void report_counts(bool closing);
    void wake_by(std::optional<Duration> time);

    Fleet::Means means_;
    Chores* chores_;
    std::map<std::string, std::map<std::string, Fleet>> fleets_;  // by user, then by site
    Duration next_steering_{};
    std::optional<Duration> next_wake_;
    Timer alarm_;
};

}  // namespace rmgr
