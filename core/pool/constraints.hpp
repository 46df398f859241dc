// What a job and a machine require of each other, apart from free resources.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/expression.hpp"
#include "core/job/job.hpp"
#include "core/pool/machine.hpp"

namespace rmgr {

struct Owner {
    std::string queue{default_queue};
    std::string user;
    std::string account;

    auto operator<=>(const Owner&) const = default;
};

// Limits the nodes that a job may use. `nodes` are those of its queue, or empty for all.
struct NodeFilter {
    std::span<const std::string> nodes;
    const Owner* owner = nullptr;  // If it is null, rules about users are not checked.
};

// Holds a machine's attributes, and its rules for which jobs it accepts.
struct NodeConstraints {
    Attributes attributes;
    std::optional<std::string> only_user;
    std::optional<Expression> accept;
    // A pilot ends at a known time. It accepts a job only if the job's limit is within `time_left`,
    // and it assumes `time_assumed` for a job without a limit.
    std::optional<Duration> time_left;
    Duration time_assumed{};

    [[nodiscard]] std::string site() const;
};

// `list` is the value of --site.
bool names_site(std::string_view list, std::string_view site);

Attributes attributes_of(const Machine& machine);
Attributes attributes_of(const Request& request, const Owner& owner);

}  // namespace rmgr
