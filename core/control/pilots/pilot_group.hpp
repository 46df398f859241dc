// One user's pilots at one site, from the order to submit each until it has left the site's queue.
//
// pilot_group.cpp follows the pilots that have joined, and submitter_runs.cpp deals with the site.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/control/workers/membership.hpp"
#include "core/job/event_record.hpp"
#include "core/messages/pilots.hpp"
#include "core/sites/pilot_demand.hpp"

namespace rmgr::control {

// The functions that are not const are part of a batch, and `save` must follow them.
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
    // Returns what the site says about the first pilot that waits there.
    [[nodiscard]] std::optional<std::string> reason_for_waiting() const;

    void node_came_online(NodeId node);
    // Call this after every scheduling pass, or short tasks would go unnoticed.
    void note_activity();
    // Tells whether a pilot has become busy or idle since `note_activity`.
    [[nodiscard]] bool has_new_activity() const;
    [[nodiscard]] Supply supply(std::span<const Backlog> backlog) const;
    // Sets how many pilots should be queued, and retires those that are idle or not needed. With
    // `closing`, it retires every pilot.
    void adjust(std::int64_t to_queue, std::span<const Backlog> backlog, bool closing);
    // Returns the time on the steady clock at which `adjust` is due even if nothing happens.
    [[nodiscard]] std::optional<Duration> next_deadline() const;

    message::SiteControlled apply_action(message::SiteAction action);
    void forget_node_spec() { last_node_spec_.reset(); }

    [[nodiscard]] std::optional<Duration> next_run() const;
    // Two sites may be the same central broker, which lists this instance only once.
    [[nodiscard]] std::int64_t pilots_running_at(const SiteSettings& central) const;
    void set_counts(const TaskCounts& tasks, std::int64_t pilots);
    SubmitterRun begin_run();
    message::SubmitterOrders handle(const message::SiteListed& listing);
    void handle(const message::SubmitterReport& report);

    // This is the system task of the last submitter run.
    AttemptKey submitter;

private:
    struct Entry {
        Pilot pilot;
        std::optional<Pilot> saved;
        std::optional<NodeId> node;
        Duration busy_at{};
        std::optional<Duration> cancel_at;  // This is not set once the cancel was ordered.
        bool gone = false;                  // The pilot is no longer in the site's queue.
        bool was_connected = false;
        bool was_busy = false;
        bool has_worked = false;
    };

    [[nodiscard]] Duration now() const { return state_->now().steady; }
    [[nodiscard]] bool has_moved() const;
    [[nodiscard]] bool is_configured() const;
    [[nodiscard]] bool has_vanished_pilot() const;
    [[nodiscard]] std::optional<NodeId> node_of(const Pilot& pilot) const;
    [[nodiscard]] std::optional<WallTime> retry_at() const;
    [[nodiscard]] std::int64_t count(PilotState first, PilotState last) const;
    [[nodiscard]] std::int64_t to_submit() const;
    [[nodiscard]] bool is_connected(const Entry& entry) const;
    [[nodiscard]] bool is_idle(const Entry& entry) const;
    [[nodiscard]] bool could_serve(const Entry& entry, std::span<const Backlog> backlog) const;
    [[nodiscard]] bool is_exhausted(const Entry& entry, std::span<const Backlog> backlog) const;

    Entry& add(bool trial);
    void check(Entry& entry, std::span<const Backlog> backlog);
    void retire(Entry& entry, const std::string& why);
    void release_node(Entry& entry);
    void fail(Entry& entry, const std::string& why);
    void count_success();
    void count_failure(const std::string& why);
    void end(Entry& entry);
    void add_event(EventKind kind, const std::string& what) const;
    void handle_unreachable_site(const std::string& why);
    void reconcile(Entry& entry, const message::ListedPilot* listed,
                   message::SubmitterOrders& orders);
    std::string config_for(Entry& entry);

    State* state_;
    NodeRegistry* nodes_;
    JoinAuth* join_auth_;
    Membership* membership_;
    SiteHealth health_;
    SiteHealth saved_health_;
    SiteSettings last_settings_;
    std::map<std::int64_t, Entry> pilots_;  // These pilots have not ended.
    std::optional<NodeSpec> last_node_spec_;
    std::int64_t to_queue_ = 0;

    Duration last_run_{};
    // This is set when a submitter run begins, and cleared if it ends well.
    Duration not_before_{};
    Duration poll_interval_{};  // The interval grows while nothing changes.
    Borrower counts_;
    Borrower counts_in_run_;
    Borrower reported_counts_;
    // These are the encoded settings that the last submitter was started with.
    std::string run_settings_;
};

}  // namespace rmgr::control
