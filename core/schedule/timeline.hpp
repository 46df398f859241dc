// What each node will hold, and when: running attempts until their limits, promises to waiting
// jobs, and reservations. Times are on the steady clock. A node is worked out when first asked for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/schedule/steps.hpp"
#include "core/state/ledger.hpp"

namespace rmgr {

struct Booking {
    Duration begin{};
    Duration end{};
    Share share;
    const Lane* lane = nullptr;
    // A paused attempt has only the rest, and one that can be paused gives its CPUs up sooner.
    bool cpus = true;
    bool rest = true;
    Allocation others;  // of a task on several nodes

    // One for each of its nodes.
    [[nodiscard]] std::vector<Booking> parts() const;

    bool operator==(const Booking&) const = default;
};

// An attempt of a preemptible queue is booked only until it could have made way.
struct Tenant {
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

    Timeline(const Ledger& ledger, View view) : ledger_(&ledger), view_(view) {}

    void book(const Booking& booking);
    void unbook(const Booking& booking);
    // Of an attempt that the ledger has started or resumed since.
    void note(const AttemptKey& key);

    [[nodiscard]] bool has_bookings(NodeId node) const;
    std::vector<Tenant> tenants_on(NodeId node);

    std::optional<Booking> fit(NodeId node, const Demand& demand, Duration begin, Duration length);
    std::optional<Booking> earliest(const Demand& demand, Duration from, Duration length);
    std::optional<Booking> earliest_on(NodeId node, const Demand& demand, Duration from,
                                       Duration length);
    // Whether a paused attempt could have its CPUs back.
    bool has_room_to_resume(const AttemptKey& key, Duration length);

private:
    struct Outline {
        Steps steps;
        std::vector<Booking> detailed;  // those that hold more than amounts
        std::vector<Tenant> tenants;
    };

    Outline& outline_of(NodeId node);
    [[nodiscard]] Duration end_of(const Stay& stay) const;
    [[nodiscard]] bool is_full_until(NodeId id, const Amounts& most, Duration time) const;
    std::vector<Booking> bookings_of(const Stay& stay, NodeId node,
                                     std::vector<Tenant>* tenants = nullptr) const;
    [[nodiscard]] std::optional<Steps> with_reservations(NodeId node, const Lane& lane);
    [[nodiscard]] Steps held_by(const Reservation& reservation) const;
    std::optional<Booking> search(NodeId id, const Demand& demand, Duration from, Duration before,
                                  Duration length);
    std::optional<Booking> earliest_together(const Demand& demand, Duration from, Duration length);
    void book_part(const Booking& booking);
    void unbook_part(const Booking& booking);
    Load details_during(NodeId node, const Lane& lane, Duration begin, Duration end);
    std::optional<Duration> pool_count_wait(const Request& request, Duration begin, Duration end);

    const Ledger* ledger_;
    View view_;
    std::unordered_map<NodeId, Outline> outlines_;
    std::unordered_map<NodeId, std::vector<Booking>> booked_;
    std::optional<std::vector<Booking>> counted_;  // all that use a counted resource
};

// The first reservation on the node, or on any, that keeps this user out at some time before `end`.
const Reservation* reservation_against(const Ledger& ledger, std::optional<NodeId> node,
                                       const std::string& user, Duration end);
// How long a task can hold its share.
Duration longest_stay(const Ledger& ledger, const Request& request);
// From a warning until the room is free.
Duration notice_of(const Ledger& ledger, const Lane& lane);

}  // namespace rmgr
