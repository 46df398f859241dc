// Takes the values of --each and --table, which a client sends before the job that uses them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/control/context/state.hpp"

namespace rmgr::control {

class RowUploads {
public:
    explicit RowUploads(State& state)
        : state_(&state), abandoned_(state.undo_log(), state.storage().rows().unclaimed()) {}

    void add(const Caller& caller, const message::Rows& request);
    void client_gone(ClientId client);
    // Deletes the rows of clients that have gone without submitting their job. This is part of a
    // batch.
    void drop_abandoned();

private:
    struct Upload {
        UserId user = 0;
        std::map<std::string, std::size_t> bytes_by_token;
    };

    State* state_;
    UndoableMap<ClientId, Upload> uploads_{state_->undo_log()};
    Undoable<std::vector<std::string>> abandoned_;
};

}  // namespace rmgr::control
