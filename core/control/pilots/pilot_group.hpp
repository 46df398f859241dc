// One user's pilots at one site, from the order to submit each until the site is rid of it.
//
// pilot_group.cpp follows the pilots that have joined, and site_rounds.cpp deals with the site.
#pragma once

#include "core/control/workers/membership.hpp"
#include "core/job/event_record.hpp"
#include "core/messages/pilots.hpp"
#include "core/sites/pilot_demand.hpp"

namespace rmgr::control {

// All but the const members are part of a batch, and `save` must follow them.
class PilotGroup {
public:
    struct Dependencies {
        State* state = nullptr;
        NodeRegistry* nodes = nullptr;
        JoinAuth* join_auth = nullptr;
        Membership* membership = nullptr;
    };

    PilotGroup(const Dependencies& dependencies, SiteHealth health);
    void restore(const Pilot& pilot);
    void save();

    [[nodiscard]] const SiteSettings& settings() const;
    [[nodiscard]] bool is_empty() const { return pilots_.empty(); }
    [[nodiscard]] Site site() const;
    [[nodiscard]] message::SiteReport report() const;
    // What the site says of the first pilot that waits there.
    [[nodiscard]] std::optional<std::string> reason_for_waiting() const;

    // The worker of a node has said hello.
    void meet(NodeId node);
    // After every scheduling pass, or short tasks would go unnoticed.
    void note_activity();
    [[nodiscard]] Supply supply(std::span<const Backlog> backlog) const;
    // Sends away what is idle or not needed. With `closing`, that is every pilot.
    void steer(std::int64_t to_queue, std::span<const Backlog> backlog, bool closing);
    // When, on the steady clock, `steer` or a round is next due though nothing else has happened.
    [[nodiscard]] std::optional<Duration> next_look() const;

    message::SiteControlled obey(message::SiteAction action);
    void forget_what_was_seen() { seen_.reset(); }

    [[nodiscard]] std::optional<Duration> next_round() const;
    // Two sites may be one central broker, which lists us once.
    [[nodiscard]] std::int64_t pilots_running_at(const SiteSettings& central) const;
    void set_counts(const TaskCounts& tasks, std::int64_t pilots);
    SubmitterRun begin_round();
    message::SubmitterOrders take(const message::SiteListed& listing);
    void take(const message::SubmitterReport& report);

    AttemptKey submitter;  // This system task ran the last round.

private:
    struct Tracked {
        Pilot pilot;
        std::optional<Pilot> saved;
        std::optional<NodeId> node;
        Duration busy_at{};
        std::optional<Duration> cancel_at;  // not set once that was ordered
        bool gone = false;                  // from the site's queue
        bool was_connected = false;
        bool was_busy = false;
        bool has_worked = false;
    };

    [[nodiscard]] Duration now() const { return state_->cluster().now().steady; }
    [[nodiscard]] bool has_moved() const;
    [[nodiscard]] bool is_configured() const;
    [[nodiscard]] bool misses_one() const;
    [[nodiscard]] std::optional<NodeId> node_of(const Pilot& pilot) const;
    [[nodiscard]] std::optional<WallTime> retry_at() const;
    [[nodiscard]] std::int64_t count(PilotState first, PilotState last) const;
    [[nodiscard]] std::int64_t to_submit() const;
    [[nodiscard]] bool is_connected(const Tracked& each) const;
    [[nodiscard]] bool is_idle(const Tracked& each) const;
    [[nodiscard]] bool could_serve(const Tracked& each, std::span<const Backlog> backlog) const;
    [[nodiscard]] bool is_spent(const Tracked& each, std::span<const Backlog> backlog) const;

    Tracked& add(bool trial);
    void watch(Tracked& each, std::span<const Backlog> backlog);
    void retire(Tracked& each, const std::string& why);
    void release_node(Tracked& each);
    void fail(Tracked& each, const std::string& why);
    void count_success();
    void count_failure(const std::string& why);
    void end(Tracked& each);
    void announce(EventKind kind, const std::string& what) const;
    void reconcile(Tracked& each, const message::ListedPilot* listed,
                   message::SubmitterOrders& orders);
    std::string order_for(Tracked& each);

    State* state_;
    NodeRegistry* nodes_;
    JoinAuth* join_auth_;
    Membership* membership_;
    SiteHealth health_;
    SiteHealth saved_health_;
    SiteSettings last_settings_;
    std::map<std::int64_t, Tracked> pilots_;  // that have not ended
    std::optional<NodeSpec> seen_;
    std::int64_t to_queue_ = 0;

    Duration last_round_{};
    Duration not_before_{};  // set as a round begins, and lifted if it ends well
    Duration poll_gap_{};    // grows while nothing changes
    Borrower counts_;
    Borrower asked_to_report_;
    Borrower reported_;
    std::string round_settings_;  // as JSON: those that the factory was started with
};

}  // namespace rmgr::control
