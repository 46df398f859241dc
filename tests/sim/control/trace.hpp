// Writes everything that goes into and comes out of the control plane as lines of text.
#pragma once

#include <ostream>
#include <span>
#include <string>

#include "core/control/context/input.hpp"
#include "core/control/context/output.hpp"
#include "core/control/control_plane.hpp"
#include "tests/sim/control/timers.hpp"

namespace rmgr::sim {

class Trace {
public:
    // Without a stream, nothing is written.
    Trace(const Timers& timers, std::ostream* stream) : timers_(&timers), stream_(stream) {}

    void note(std::string_view line) const;
    void note(std::span<const control::Input> inputs) const;
    void note(const control::Output& output) const;

private:
    const Timers* timers_;
    std::ostream* stream_;
};

// Returns what users can see of the nodes and the config, except what changes outside a batch.
std::string visible_state(const control::ControlPlane& control, WallTime now);

}  // namespace rmgr::sim
