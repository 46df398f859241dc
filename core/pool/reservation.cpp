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
    std::vector<const Reservation*> rivals;
    for (const Reservation& other : others) {
        if (!wanted.users.empty() && other.overlaps(wanted)) rivals.push_back(&other);
    }
    const auto refuse = [&](const std::string& left) {
        if (rivals.empty()) {
            throw Error{ErrorKind::refused, fmt::format("{} has {}", printable(node.name), left),
                        "reserve no more than that"};
        }
        throw Error{ErrorKind::refused,
                    fmt::format("beside reservation {}, {} has {} at that time", rivals.front()->id,
                                printable(node.name), left),
                    "choose another time or less; 'rmgr resource list' shows the reservations"};
    };
    if (!rivals.empty() && (wanted.whole || std::ranges::any_of(rivals, &Reservation::whole)))
        refuse("too little left");

    // What is reserved only rises where a reservation begins.
    Amounts peak;
    for (const Reservation* first : rivals) {
        const WallTime moment = std::max(first->begin, wanted.begin);
        Amounts sum;
        for (const Reservation* rival : rivals) {
            if (rival->begin > moment || rival->end <= moment) continue;
            sum.cpus += rival->cpus;
            sum.memory += rival->memory;
        }
        peak = {std::max(peak.cpus, sum.cpus), std::max(peak.memory, sum.memory)};
    }
    const std::int64_t cpus = std::max<std::int64_t>(node.capacity.cpus - peak.cpus, 0);
    if (wanted.cpus > cpus) refuse(counted(cpus, "CPU"));
    const Bytes memory = std::max<Bytes>(node.capacity.memory - peak.memory, 0);
    if (wanted.memory > memory) refuse(format_size(memory) + " of memory");

    // From the back, because jobs take cards from the front.
    const std::vector<Gpu>& cards = node.graph->topology().gpus;
    for (auto card = cards.rbegin(); card != cards.rend() && std::ssize(wanted.gpus) < gpus;
         ++card) {
        const auto has_it = [&](const Reservation* rival) {
            return std::ranges::count(rival->gpus, card->id) > 0;
        };
        if (std::ranges::none_of(rivals, has_it)) wanted.gpus.push_back(card->id);
    }
    if (std::ssize(wanted.gpus) < gpus) refuse(counted(std::ssize(wanted.gpus), "GPU"));
}

}  // namespace rmgr
