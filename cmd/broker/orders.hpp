// Turns the engine's orders into messages for the worker.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cmd/broker/books.hpp"
#include "cmd/broker/config.hpp"
#include "cmd/broker/local_worker.hpp"
#include "cmd/wire/worker_messages.hpp"

namespace rmgr {

class Orders {
public:
    Orders(Books& books, LocalWorker& worker, const Instance& instance, const Config& config);

    void send(std::span<const Order> orders);
    // Any other launch goes through here too, because each builds on the last one's environment.
    void send(LaunchOrder order);
    // The next worker has been told nothing.
    void forget_worker();

private:
    void send_shared_cpus();
    [[nodiscard]] Limits limits_of(const AttemptKey& key) const;
    Launch launch_for(const AttemptKey& key);

    Books* books_;
    LocalWorker* worker_;
    const Instance* instance_;
    const Config* config_;
    RangeSet shared_cpus_;
    std::vector<std::string> last_environment_;
    // Launches come in runs of one job, or at least of one context. Good for one batch.
    std::optional<std::pair<JobId, StoredJob>> job_;
    bool owner_is_gone_ = false;  // of that job; its name may be somebody else's by now
    std::optional<std::pair<ContextId, Context>> context_;
};

}  // namespace rmgr
