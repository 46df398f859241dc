// Tracks what each node will hold and when: running attempts, promised starts and reservations.
// Times are on the steady clock. The profile of a node is built when it is first needed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/schedule/load_profile.hpp"
#include "core/state/cluster_state.hpp"

namespace rmgr {

struct Booking {
    Duration begin{};
    Duration end{};
    Share share;
    const Subqueue* subqueue = nullptr;
    // CPUs are booked separately, because a paused attempt frees them and keeps the rest.
    bool cpus = true;
    bool rest = true;
    Allocation others;  // A task on several nodes has its other shares here.

    // Returns one booking for each node.
    [[nodiscard]] std::vector<Booking> parts() const;

    bool operator==(const Booking&) const = default;
};

// An attempt of a preemptible queue is booked only until the time by which it could be evicted.
struct Preemptible {
    AttemptKey key;
    bool warned = false;
    Booking remainder;  // It holds this in addition if it is not evicted.
};

class Timeline {
public:
    enum class View : std::uint8_t {
        plan,      // `adaptive` attempts end as predicted, and preemptible ones are evicted.
        forecast,  // Every attempt ends as predicted.
        worst,     // Every attempt runs until its limit.
    };

    Timeline(const ClusterState& cluster, View view) : cluster_(&cluster), view_(view) {}

    void book(const Booking& booking);
    void unbook(const Booking& booking);
    // Adds an attempt that has started or resumed since the timeline was created.
    void note(const AttemptKey& key);

    [[nodiscard]] bool has_bookings(NodeId node) const;
    std::vector<Preemptible> preemptibles_on(NodeId node);

    std::optional<Booking> fit(NodeId node, const Demand& demand, Duration begin, Duration length);
    std::optional<Booking> earliest(const Demand& demand, Duration from, Duration length);
    std::optional<Booking> earliest_on(NodeId node, const Demand& demand, Duration from,
                                       Duration length);
    // Returns true if a paused attempt could have its CPUs back for `length`.
    bool has_room_to_resume(const AttemptKey& key, Duration length);

private:
    struct NodeProfile {
        LoadProfile steps;
        std::vector<Booking> detailed;  // These bookings have shares that are not plain.
        std::vector<Preemptible> preemptibles;
    };

    NodeProfile& profile_of(NodeId node);
    [[nodiscard]] Duration end_of(const Occupancy& occupancy) const;
    [[nodiscard]] bool is_full_until(NodeId id, const Amounts& most, Duration time) const;
    std::vector<Booking> bookings_of(const Occupancy& occupancy, NodeId node,
                                     std::vector<Preemptible>* preemptibles = nullptr) const;
    [[nodiscard]] std::optional<LoadProfile> with_reservations(NodeId node,
                                                               const Subqueue& subqueue);
    [[nodiscard]] LoadProfile held_by(const Reservation& reservation) const;
    std::optional<Booking> search(NodeId id, const Demand& demand, Duration from, Duration before,
                                  Duration length);
    std::optional<Booking> earliest_together(const Demand& demand, Duration from, Duration length);
    void book_part(const Booking& booking);
    void unbook_part(const Booking& booking);
    Load details_during(NodeId node, const Subqueue& subqueue, Duration begin, Duration end);
    std::optional<Duration> pool_count_wait(const Request& request, Duration begin, Duration end);

    const ClusterState* cluster_;
    View view_;
    std::unordered_map<NodeId, NodeProfile> profiles_;
    std::unordered_map<NodeId, std::vector<Booking>> booked_;
    std::optional<std::vector<Booking>> counted_;  // These bookings use a counted resource.
};

// Returns the first reservation that excludes this user before `end`, on the node or else on any.
const Reservation* reservation_against(const ClusterState& cluster, std::optional<NodeId> node,
                                       const std::string& user, Duration end);
// Returns the longest time for which a task can hold its share.
Duration longest_occupancy(const ClusterState& cluster, const Request& request);
// Returns the time from a preemption warning until the resources are free.
Duration notice_of(const ClusterState& cluster, const Subqueue& subqueue);

}  // namespace rmgr
