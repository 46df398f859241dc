// What each node will hold, and when: running attempts until their limits, promises to waiting
// jobs, and reservations. Times are on the steady clock. A node is worked out when first asked for.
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
    // A paused attempt has only the rest, and one that can be paused gives its CPUs up sooner.
    bool cpus = true;
    bool rest = true;
    Allocation others;  // of a task on several nodes

    // One for each of its nodes.
    [[nodiscard]] std::vector<Booking> parts() const;

    bool operator==(const Booking&) const = default;
};

// An attempt of a preemptible queue is booked only until it could have made way.
struct Preemptible {
    AttemptKey key;
    bool warned = false;
    Booking overstay;  // what it holds beyond that, if it is left alone
};

class Timeline {
public:
    enum class View : std::uint8_t {
        plan,      // attempts of `adaptive` queues end as predicted, and tenants make way
        forecast,  // all attempts end as predicted
        worst,     // every attempt runs to its limit
    };

    Timeline(const ClusterState& cluster, View view) : cluster_(&cluster), view_(view) {}

    void book(const Booking& booking);
    void unbook(const Booking& booking);
    // Of an attempt that the ledger has started or resumed since.
    void note(const AttemptKey& key);

    [[nodiscard]] bool has_bookings(NodeId node) const;
    std::vector<Preemptible> preemptibles_on(NodeId node);

    std::optional<Booking> fit(NodeId node, const Demand& demand, Duration begin, Duration length);
    std::optional<Booking> earliest(const Demand& demand, Duration from, Duration length);
    std::optional<Booking> earliest_on(NodeId node, const Demand& demand, Duration from,
                                       Duration length);
    // Whether a paused attempt could have its CPUs back.
    bool has_room_to_resume(const AttemptKey& key, Duration length);

private:
    struct Outline {
        LoadProfile steps;
        std::vector<Booking> detailed;  // those that hold more than amounts
        std::vector<Preemptible> preemptibles;
    };

    Outline& outline_of(NodeId node);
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
    std::unordered_map<NodeId, Outline> outlines_;
    std::unordered_map<NodeId, std::vector<Booking>> booked_;
    std::optional<std::vector<Booking>> counted_;  // all that use a counted resource
};

// The first reservation on the node, or on any, that keeps this user out at some time before `end`.
const Reservation* reservation_against(const ClusterState& cluster, std::optional<NodeId> node,
                                       const std::string& user, Duration end);
// How long a task can hold its share.
Duration longest_occupancy(const ClusterState& cluster, const Request& request);
// From a warning until the room is free.
Duration notice_of(const ClusterState& cluster, const Subqueue& subqueue);

}  // namespace rmgr
