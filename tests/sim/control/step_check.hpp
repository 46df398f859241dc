// The invariants that must hold after every step of the control plane.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

class StepCheck {
public:
    // Call this just before the step.
    StepCheck(World& world, std::span<const control::Input> inputs);
    void verify(const control::Output& output) const;

private:
    void note_input(const control::Input& input);
    void check_log(const control::Output& output) const;
    void check_orders(const control::Output& output) const;
    void check_failed_batch(const control::Output& output) const;
    void note_stored_writes() const;

    World* world_;
    std::int64_t batches_;
    std::size_t transitions_;
    std::int64_t last_event_;
    std::vector<control::Caller> writes_;
    bool changes_without_batch_ = false;
    std::optional<std::string> visible_state_;
};

}  // namespace rmgr::sim
