// Holds the waiting jobs of a database that was restored from a backup. They may have run since.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/control/context/state.hpp"

namespace rmgr::control {

class RestoredBackup {
public:
    explicit RestoredBackup(State& state)
        : state_(&state), last_restored_job_(state.storage().last_job()) {}

    // Call this once it is known which attempts were lost, and before anything is scheduled.
    void hold_jobs() {
        if (!state_->storage().is_replacement()) return;
        std::vector<JobId> restored;
        for (const auto& [id, job] : state_->cluster().jobs()) {
            if (id <= last_restored_job_) restored.push_back(id);
        }
        std::ranges::sort(restored);
        const auto held = std::ranges::count_if(restored, [&](JobId id) {
            return state_->engine().hold({.job = id, .states = {JobState::pending}}) ==
                   ChangeResult::changed;
        });
        state_->storage().take_over();
        if (held == 0) return;
        state_->log(notice_.edit().emplace(
            fmt::format("the database is a backup, so its pending jobs ({}) are now held: they may "
                        "have run since; 'rmgr release' lets them start",
                        held)));
    }

    // This is for the user who has started the broker.
    [[nodiscard]] const std::optional<std::string>& notice() const { return *notice_; }

private:
    State* state_;
    JobId last_restored_job_;
    Undoable<std::optional<std::string>> notice_{state_->undo_log()};
};

}  // namespace rmgr::control
