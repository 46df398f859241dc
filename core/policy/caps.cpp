#include "core/policy/caps.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace rmgr {

void CapUsage::add(const CapUsage& more, std::int64_t sign) {
    cpus += sign * more.cpus;
    gpus += sign * more.gpus;
    running += sign * more.running;
}

std::optional<Cap> broken_cap(const QueueSettings& queue, const CapUsage& wanted, CapUsage of_queue,
                              CapUsage of_user) {
    for (const bool per_user : {true, false}) {
        const Caps& caps = per_user ? queue.user_caps : queue.caps;
        CapUsage& held = per_user ? of_user : of_queue;
        held.add(wanted);
        if (caps.running && held.running > caps.running)
            return Cap{CapKind::running, per_user, *caps.running};
        if (caps.gpus && wanted.gpus > 0 && held.gpus > caps.gpus)
            return Cap{CapKind::gpus, per_user, *caps.gpus};
        if (caps.cpus && held.cpus > caps.cpus) return Cap{CapKind::cpus, per_user, *caps.cpus};
    }
    return std::nullopt;
}

std::string cap_text(const Cap& cap, std::string_view queue) {
    constexpr auto nouns = name_list("CPU", "GPU", "running job");
    return fmt::format("the limit of {} {}in queue {}",
                       counted(cap.limit, nouns.at(static_cast<std::size_t>(cap.kind))),
                       cap.per_user ? "for each user " : "", printable(queue));
}

}  // namespace rmgr
