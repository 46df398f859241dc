// The handling of `rmgr resource drain` and `rmgr resource undrain`.
#pragma once

#include <optional>
#include <string>

#include "core/control/context/state.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::control {

// Returns a description of the change, for its event.
std::string change_drain(State& state, const message::DrainChange& request);

// Returns nothing if no part of the node is drained.
std::optional<Drain> drain_of(const Node& node);

}  // namespace rmgr::control
