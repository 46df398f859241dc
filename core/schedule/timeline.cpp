#include "core/schedule/timeline.hpp"

#include <algorithm>
#include <limits>

#include "core/pool/matching.hpp"

namespace rmgr {
namespace {

// An attempt that should have ended already is assumed to end after this time.
constexpr Duration moment{1};
// The horizon leaves room for more open-ended bookings before a Duration overflows.
constexpr Duration horizon = open_ended * 1000;

Amounts amounts_of(const Booking& booking) {
    return {booking.cpus ? booking.share.cpus : 0, booking.rest ? booking.share.memory : 0,
            booking.rest ? 1 : 0};
}

void raise_to(Counts& peak, const Counts& counts) {
    for (const auto& [name, count] : counts) peak[name] = std::max(peak[name], count);
}

// Returns the peak use of pinned CPUs, NUMA memory, GPUs and counted resources. LoadProfile has the
// rest.
Load peak_details(const std::vector<Booking>& bookings, Duration begin, Duration end) {
    std::vector<std::pair<Duration, const Booking*>> starts;
    std::vector<std::pair<Duration, const Booking*>> ends;
    for (const Booking& booking : bookings) {
        if (booking.begin >= end || booking.end <= begin) continue;
        starts.emplace_back(std::max(booking.begin, begin), &booking);
        ends.emplace_back(booking.end, &booking);
    }
    std::ranges::sort(starts);
    std::ranges::sort(ends);
    Load peak;
    Load load;
    auto ending = ends.begin();
    for (const auto& [time, starting] : starts) {
        for (; ending->first <= time; ++ending) {
            if (ending->second->rest) load.add(ending->second->share, -1);
        }
        const Booking& booking = *starting;
        if (booking.cpus) peak.pinned.add(booking.share.pinned);
        if (!booking.rest) continue;
        load.add(booking.share, 1);
        raise_to(peak.local_memory, load.local_memory);
        raise_to(peak.use, load.use);
        for (const std::string& id : booking.share.gpus) {
            GpuLoad& gpu = peak.gpus[id];
            gpu = {1, gpu.whole || !booking.share.gpu_memory,
                   std::max(gpu.memory, load.gpus.at(id).memory)};
        }
    }
    return peak;
}

}  // namespace

const Reservation* reservation_against(const ClusterState& cluster, std::optional<NodeId> node,
                                       const std::string& user, Duration end) {
    for (const Reservation& reservation : cluster.reservations()) {
        if (node.value_or(reservation.node) == reservation.node && !reservation.admits(user) &&
            cluster.now().steady_at(reservation.begin) < end) {
            return &reservation;
        }
    }
    return nullptr;
}

Duration longest_occupancy(const ClusterState& cluster, const Request& request) {
    // A new task without a limit is assumed to outlast the running tasks without one.
    return request.time_limit ? *request.time_limit + cluster.policies().grace
                              : open_ended + moment;
}

Duration notice_of(const ClusterState& cluster, const Subqueue& subqueue) {
    const QueueSettings& queue = subqueue.queue->settings;
    const bool ends_it = queue.preempt == Preemption::requeue;
    return std::max(queue.preempt_grace + (ends_it ? cluster.policies().grace : Duration{}),
                    moment);
}

// If an attempt has outlasted its prediction, its limit is used instead.
Duration Timeline::end_of(const Occupancy& occupancy) const {
    const Duration now = cluster_->now().steady;
    const bool predicted =
        (view_ == View::forecast || (view_ == View::plan && occupancy.adaptive)) &&
        occupancy.expected_end > now;
    return std::max(predicted ? std::min(occupancy.end, occupancy.expected_end) : occupancy.end,
                    now + moment);
}

// This cheap test avoids building the profile of most nodes. It returns false when in doubt.
bool Timeline::is_full_until(NodeId id, const Amounts& most, Duration time) const {
    if (view_ == View::forecast || cluster_->preemptible_count() > 0) return false;
    Amounts booked = cluster_->pool().nodes().at(id).load.amounts;
    for (const Occupancy& occupancy : cluster_->occupancies_on(id)) {
        if (occupancy.end >= time && (!occupancy.adaptive || end_of(occupancy) >= time)) continue;
        booked.cpus -= occupancy.cpus;
        booked.memory -= occupancy.memory;
    }
    return booked.cpus > most.cpus || booked.memory > most.memory;
}

std::vector<Booking> Timeline::bookings_of(const Occupancy& occupancy, NodeId node,
                                           std::vector<Preemptible>* preemptibles) const {
    const Now now = cluster_->now();
    const Attempt& attempt = cluster_->attempts().at(occupancy.key);
    const Subqueue& subqueue = cluster_->jobs().at(occupancy.key.job).subqueue();
    Booking whole{.begin = now.steady,
                  .end = attempt.paused ? now.steady + open_ended : end_of(occupancy),
                  .share = share_on(attempt.allocation, node),
                  .subqueue = &subqueue,
                  .cpus = !attempt.paused};
    whole.share.cpus = occupancy.cpus;
    const auto how = attempt.preemption ? attempt.preemption : subqueue.queue->settings.preempt;
    if (!how || view_ == View::worst || (how == Preemption::pause && attempt.paused))
        return {whole};

    Duration gone = now.steady + notice_of(*cluster_, subqueue);
    if (attempt.preempt_at) {
        gone = now.steady_at(*attempt.preempt_at) +
               (how == Preemption::requeue ? cluster_->policies().grace : Duration{});
    }
    gone = std::max(gone, now.steady + moment);
    if (gone >= whole.end) return {whole};
    Booking yielded = whole;
    yielded.rest = how == Preemption::requeue;
    if (preemptibles != nullptr) {
        preemptibles->push_back({occupancy.key, attempt.preemption.has_value(), yielded});
        preemptibles->back().remainder.begin = gone;
    }
    yielded.end = gone;
    if (yielded.rest) return {yielded};
    whole.cpus = false;
    return {yielded, whole};
}

Timeline::NodeProfile& Timeline::profile_of(NodeId node) {
    if (const auto known = profiles_.find(node); known != profiles_.end()) return known->second;
    const auto occupancies = cluster_->occupancies_on(node);
    std::vector<LoadProfile::Step> releases;
    releases.reserve(occupancies.size());
    std::vector<Booking> detailed;
    std::vector<Preemptible> preemptibles;
    for (const Occupancy& occupancy : occupancies) {
        if (occupancy.plain) {
            releases.push_back({end_of(occupancy), {occupancy.cpus, occupancy.memory, 1}});
            continue;
        }
        for (Booking& booking : bookings_of(occupancy, node, &preemptibles)) {
            releases.push_back({booking.end, amounts_of(booking)});
            if (!is_plain(booking.share)) detailed.push_back(std::move(booking));
        }
    }
    NodeProfile profile{{cluster_->now().steady, std::move(releases)},
                        std::move(detailed),
                        std::move(preemptibles)};
    if (const auto planned = booked_.find(node); planned != booked_.end()) {
        for (const Booking& booking : planned->second) {
            profile.steps.add(booking.begin, booking.end, amounts_of(booking));
            if (!is_plain(booking.share)) profile.detailed.push_back(booking);
        }
    }
    return profiles_.emplace(node, std::move(profile)).first->second;
}

std::vector<Booking> Booking::parts() const {
    std::vector<Booking> all{{begin, end, share, subqueue}};
    for (const Share& other : others) all.push_back({begin, end, other, subqueue});
    return all;
}

void Timeline::book(const Booking& booking) {
    if (booking.others.empty()) {
        book_part(booking);
        return;
    }
    for (const Booking& part : booking.parts()) book_part(part);
}

void Timeline::unbook(const Booking& booking) {
    if (booking.others.empty()) {
        unbook_part(booking);
        return;
    }
    for (const Booking& part : booking.parts()) unbook_part(part);
}

void Timeline::book_part(const Booking& booking) {
    booked_[booking.share.node].push_back(booking);
    if (!booking.share.use.empty()) counted_.reset();
    const auto profile = profiles_.find(booking.share.node);
    if (profile == profiles_.end()) return;
    profile->second.steps.add(booking.begin, booking.end, amounts_of(booking));
    if (!is_plain(booking.share)) profile->second.detailed.push_back(booking);
}

void Timeline::unbook_part(const Booking& booking) {
    const auto remove = [&](std::vector<Booking>& bookings) {
        std::swap(*std::ranges::find(bookings, booking), bookings.back());
        bookings.pop_back();
    };
    remove(booked_.at(booking.share.node));
    if (!booking.share.use.empty()) counted_.reset();
    const auto profile = profiles_.find(booking.share.node);
    if (profile == profiles_.end()) return;
    profile->second.steps.add(booking.begin, booking.end, amounts_of(booking), -1);
    if (!is_plain(booking.share)) remove(profile->second.detailed);
}

void Timeline::note(const AttemptKey& key) {
    for (const Share& share : cluster_->attempts().at(key).allocation) {
        if (!share.use.empty()) counted_.reset();
        const auto profile = profiles_.find(share.node);
        if (profile == profiles_.end()) continue;
        const Occupancy& occupancy =
            *std::ranges::find(cluster_->occupancies_on(share.node), key, &Occupancy::key);
        if (occupancy.plain) {
            profile->second.steps.add(cluster_->now().steady, end_of(occupancy),
                                      {occupancy.cpus, occupancy.memory, 1});
        } else {
            profiles_.erase(profile);
        }
    }
}

bool Timeline::has_bookings(NodeId node) const {
    const auto planned = booked_.find(node);
    return planned != booked_.end() && !planned->second.empty();
}

std::vector<Preemptible> Timeline::preemptibles_on(NodeId node) {
    return profile_of(node).preemptibles;
}

// Returns what the reservation's own users have booked on its node.
LoadProfile Timeline::held_by(const Reservation& reservation) const {
    LoadProfile held{cluster_->now().steady, {}};
    const auto add = [&](const std::vector<Booking>& bookings) {
        for (const Booking& booking : bookings) {
            if (reservation.admits(booking.subqueue->owner.user))
                held.add(booking.begin, booking.end, amounts_of(booking));
        }
    };
    for (const Occupancy& occupancy : cluster_->occupancies_on(reservation.node))
        add(bookings_of(occupancy, reservation.node));
    if (has_bookings(reservation.node)) add(booked_.at(reservation.node));
    return held;
}

// Adds the unused part of each reservation that excludes this user. Returns nothing if there is
// none.
std::optional<LoadProfile> Timeline::with_reservations(NodeId node, const Subqueue& subqueue) {
    std::optional<LoadProfile> steps;
    for (const Reservation& reservation : cluster_->reservations()) {
        if (reservation.node != node || reservation.admits(subqueue.owner.user)) continue;
        if (!steps) steps = profile_of(node).steps;
        const Duration end = cluster_->now().steady_at(reservation.end);
        Duration from = cluster_->now().steady_at(reservation.begin);
        if (reservation.whole) {
            steps->add(from, end, {.cpus = most_cpus});
            continue;
        }
        const LoadProfile held = held_by(reservation);
        for (from = std::max(from, cluster_->now().steady); from < end;) {
            const Duration until = std::min(held.step_after(from).value_or(end), end);
            const Amounts own = held.peak(from, until);
            steps->add(from, until,
                       {std::max<std::int64_t>(reservation.cpus - own.cpus, 0),
                        std::max<Bytes>(reservation.memory - own.memory, 0)});
            from = until;
        }
    }
    return steps;
}

Load Timeline::details_during(NodeId node, const Subqueue& subqueue, Duration begin, Duration end) {
    Load load = peak_details(profile_of(node).detailed, begin, end);
    for (const Reservation& reservation : cluster_->reservations()) {
        if (reservation.node != node || reservation.admits(subqueue.owner.user) ||
            cluster_->now().steady_at(reservation.begin) >= end ||
            cluster_->now().steady_at(reservation.end) <= begin) {
            continue;
        }
        for (const std::string& id : reservation.gpus) load.gpus[id] = {1, true};
    }
    return load;
}

// If a counted resource of the pool is short in this period, returns the next time worth trying.
std::optional<Duration> Timeline::pool_count_wait(const Request& request, Duration begin,
                                                  Duration end) {
    const Pool& pool = cluster_->pool();
    if (request.use.empty() || pool.counted().empty()) return std::nullopt;
    if (!counted_) {
        counted_.emplace();
        for (const auto& [id, node] : pool.nodes()) {
            if (node.load.use.empty() && !has_bookings(id)) continue;
            std::ranges::copy_if(profile_of(id).detailed, std::back_inserter(*counted_),
                                 [](const Booking& held) { return !held.share.use.empty(); });
        }
    }
    if (!lacking_count(pool.counted(), peak_details(*counted_, begin, end).use, request,
                       request.node_count))
        return std::nullopt;
    Duration next = horizon;
    for (const Booking& booking : *counted_) {
        if (booking.end > begin) next = std::min(next, booking.end);
    }
    return next;
}

// A start time is chosen from resource totals, and then checked against the hardware graph.
std::optional<Booking> Timeline::search(NodeId id, const Demand& demand, Duration from,
                                        Duration before, Duration length) {
    const Request& request = demand.request;
    const Node& node = cluster_->pool().nodes().at(id);
    if (node.usable_cpus() < request.cpus ||
        !cluster_->pool().may_use(node, request, demand.subqueue->node_filter())) {
        return std::nullopt;
    }
    const Amounts& capacity = node.spec.capacity;
    const Amounts most{
        request.exclusive ? 0 : node.usable_cpus() - request.cpus,
        request.memory ? capacity.memory - *request.memory : std::numeric_limits<Bytes>::max(),
        capacity.attempts - 1};
    if (!profiles_.contains(id) && is_full_until(id, most, before)) return std::nullopt;
    const std::optional<LoadProfile> own_view = with_reservations(id, *demand.subqueue);
    const LoadProfile& steps = own_view ? *own_view : profile_of(id).steps;
    std::optional<Node> future;
    for (std::optional<Duration> time = from;
         time && (time = steps.first_room(*time, before, length, most));) {
        const Duration end = *time + length;
        if (const auto wait = pool_count_wait(request, *time, end)) {
            time = wait;
            continue;
        }
        if (!future) future = Node{node.spec, node.drain, {}, node.readings, true};
        if (request.pins() || request.gpus > 0 || !request.use.empty())
            future->load = details_during(id, *demand.subqueue, *time, end);
        future->load.amounts = steps.peak(*time, end);
        if (auto share = match(*future, request)) {
            share->node = id;
            return Booking{*time, end, std::move(*share), demand.subqueue};
        }
        time = steps.step_after(*time);
    }
    return std::nullopt;
}

std::optional<Booking> Timeline::fit(NodeId node, const Demand& demand, Duration begin,
                                     Duration length) {
    return search(node, demand, begin, begin + moment, length);
}

std::optional<Booking> Timeline::earliest_on(NodeId node, const Demand& demand, Duration from,
                                             Duration length) {
    return search(node, demand, from, horizon, length);
}

// If N nodes are needed, the task cannot begin before the Nth earliest offer, so the search repeats
// from there until N nodes agree.
std::optional<Booking> Timeline::earliest_together(const Demand& demand, Duration from,
                                                   Duration length) {
    const auto wanted = static_cast<std::size_t>(demand.request.node_count);
    std::vector<Booking> offers;
    for (const auto& [id, node] : cluster_->pool().nodes()) {
        if (auto offer = search(id, demand, from, horizon, length))
            offers.push_back(std::move(*offer));
    }
    while (offers.size() >= wanted) {
        std::ranges::stable_sort(offers, {}, &Booking::begin);
        const Duration begin = offers[wanted - 1].begin;
        if (offers.front().begin == begin) {
            for (std::size_t index = 1; index < wanted; ++index)
                offers.front().others.push_back(offers[index].share);
            return std::move(offers.front());
        }
        for (Booking& offer : std::exchange(offers, {})) {
            auto later = offer.begin < begin
                             ? search(offer.share.node, demand, begin, horizon, length)
                             : std::move(offer);
            if (later) offers.push_back(std::move(*later));
        }
    }
    return std::nullopt;
}

std::optional<Booking> Timeline::earliest(const Demand& demand, Duration from, Duration length) {
    if (demand.request.node_count > 1) return earliest_together(demand, from, length);
    std::optional<Booking> best;
    for (const auto& [id, node] : cluster_->pool().nodes()) {
        if (demand.request.gpus > std::ssize(node.spec.graph->topology().gpus)) continue;
        if (auto found = search(id, demand, from, best ? best->begin : horizon, length))
            best = std::move(found);
        if (best && best->begin == from) break;
    }
    return best;
}

bool Timeline::has_room_to_resume(const AttemptKey& key, Duration length) {
    const Duration now = cluster_->now().steady;
    const Subqueue& subqueue = cluster_->jobs().at(key.job).subqueue();
    return std::ranges::all_of(cluster_->attempts().at(key).allocation, [&](const Share& share) {
        const LoadProfile steps =
            with_reservations(share.node, subqueue).value_or(profile_of(share.node).steps);
        const std::int64_t booked = steps.peak(now, now + length).cpus;
        const Load load = details_during(share.node, subqueue, now, now + length);
        return load.pinned.shared_with(share.pinned).empty() &&
               (booked == 0 ||
                booked + share.cpus <= cluster_->pool().nodes().at(share.node).spec.capacity.cpus);
    });
}

}  // namespace rmgr
