// What a job and a machine ask of each other, beyond room.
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

// Where a job may go: the names of its queue's nodes, or none for all, and who asks.
struct NodeFilter {
    std::span<const std::string> nodes;
    const Owner* owner = nullptr;  // null: whoever a machine would take
};

// A machine's side.
struct NodeConstraints {
    Attributes attributes;
    std::optional<std::string> only_user;
    std::optional<Expression> accept;
    // Of a node that will end: the longest job that it can still see through, and what it takes
    // one with no time limit to need.
    std::optional<Duration> time_left;
    Duration time_assumed{};
};

// Whether the list of a --site has this name.
bool names_site(std::string_view list, std::string_view site);

Attributes attributes_of(const Machine& machine);
Attributes attributes_of(const Request& request, const Owner& owner);

}  // namespace rmgr
