#include "core/pool/reservation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {

bool Reservation::admits(std::string_view user) const {
    return std::ranges::count(users, user) > 0;
}

bool Reservation::overlaps(const Reservation& other) const {
    return node == other.node && begin < other.end && other.begin < end;
}

void fit_among(Reservation& wanted, std::int64_t gpus, const NodeSpec& node,
               std::span<const Reservation> others) {
    std::vector<const Reservation*> overlapping;
    for (const Reservation& other : others) {
        if (!wanted.users.empty() && other.overlaps(wanted)) overlapping.push_back(&other);
    }
    const auto refuse = [&](const std::string& left) {
        if (overlapping.empty()) {
            throw Error{ErrorKind::refused, fmt::format("{} has {}", printable(node.name), left),
                        "reserve no more than that"};
        }
        throw Error{
            ErrorKind::refused,
            fmt::format("because of reservation {}, {} has {} at that time",
                        overlapping.front()->id, printable(node.name), left),
            "choose another time or reserve less; 'rmgr resource list' shows the reservations"};
    };
    if (!overlapping.empty() &&
        (wanted.whole || std::ranges::any_of(overlapping, &Reservation::whole)))
        refuse("too little left");

    // The reserved total can only rise when a reservation begins, so only those times are checked.
    Amounts peak;
    for (const Reservation* first : overlapping) {
        const WallTime moment = std::max(first->begin, wanted.begin);
        Amounts sum;
        for (const Reservation* earlier : overlapping) {
            if (earlier->begin > moment || earlier->end <= moment) continue;
            sum.cpus += earlier->cpus;
            sum.memory += earlier->memory;
        }
        peak = {std::max(peak.cpus, sum.cpus), std::max(peak.memory, sum.memory)};
    }
    const std::int64_t cpus = std::max<std::int64_t>(node.capacity.cpus - peak.cpus, 0);
    if (wanted.cpus > cpus) refuse(counted(cpus, "CPU"));
    const Bytes memory = std::max<Bytes>(node.capacity.memory - peak.memory, 0);
    if (wanted.memory > memory) refuse(format_size(memory) + " of memory");

    // Cards are reserved from the back, because jobs take them from the front.
    const std::vector<Gpu>& cards = node.graph->topology().gpus;
    for (auto card = cards.rbegin(); card != cards.rend() && std::ssize(wanted.gpus) < gpus;
         ++card) {
        const auto has_it = [&](const Reservation* earlier) {
            return std::ranges::count(earlier->gpus, card->id) > 0;
        };
        if (std::ranges::none_of(overlapping, has_it)) wanted.gpus.push_back(card->id);
    }
    if (std::ssize(wanted.gpus) < gpus) refuse(counted(std::ssize(wanted.gpus), "GPU"));
}

}  // namespace rmgr
