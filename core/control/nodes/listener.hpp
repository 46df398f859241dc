// Decides whether, and where, the broker listens for remote workers.
#pragma once

#include <optional>
#include <string>

#include "core/control/nodes/join_auth.hpp"

namespace rmgr::control {

class Listener {
public:
    Listener(State& state, JoinAuth& join_auth) : state_(&state), join_auth_(&join_auth) {}

    // If this throws, the broker still listens where it did before.
    void listen(const Config& config, bool has_pilots) {
        if (!state_->instance().starts_jobs) return;
        std::optional<std::string> address = config.pool.listen;
        if (!address && (has_pilots || !config.sites.empty())) address = ":0";
        listen_at(address);
    }

    // Call this after a rollback, because the batch may have changed the address.
    void restore() {
        if (state_->instance().starts_jobs) listen_at(*address_);
    }

    // Stores a port that the kernel has chosen, because workers will use it again. This is part of
    // a batch.
    void save_port() {
        if (const auto& port = *unsaved_port_) {
            state_->storage().members().set_last_port(*port);
            unsaved_port_.edit().reset();
        }
    }

private:
    void listen_at(const std::optional<std::string>& address) {
        const auto last_port = address ? state_->storage().members().last_port() : std::nullopt;
        auto port =
            state_->host().listen(address, last_port, [this] { return join_auth_->private_key(); });
        unsaved_port_.edit() = port != last_port ? std::move(port) : std::nullopt;
        address_.edit() = address;
    }

    State* state_;
    JoinAuth* join_auth_;
    Undoable<std::optional<std::string>> address_{state_->undo_log()};
    Undoable<std::optional<std::string>> unsaved_port_{state_->undo_log()};
};

}  // namespace rmgr::control
