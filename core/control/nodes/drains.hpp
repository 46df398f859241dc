// `resource drain` and `resource undrain`.
#pragma once

#include <optional>
#include <string>

#include "core/control/context/state.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::control {

// Returns what it was about, in words.
std::string change_drain(State& state, const message::DrainChange& request);

// Not set if nothing is drained.
std::optional<Drain> drain_of(const Node& node);

}  // namespace rmgr::control
