// Keeps the engine's readings of the cards fresh while it matters: while a job waits for a card or
// holds one, or somebody looks. At other times there are no readings, and nothing wakes up.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/broker/books.hpp"
#include "cmd/broker/local_worker.hpp"
#include "cmd/wire/gpu_messages.hpp"

namespace rmgr {

class GpuWatch {
public:
    // Calls back once the ledger has recent readings, or after a short wait for them; at once if no
    // card is measured.
    void with_fresh_readings(Callback callback);
    // Set when a booked card has been idle for long enough to be flagged.
    [[nodiscard]] std::optional<Duration> idle_for(const std::string& gpu_id) const;
    // Why a measured card has no reading, if the worker has tried.
    [[nodiscard]] const std::optional<std::string>& problem() const { return problem_; }

private:
    std::optional<std::string> problem_;
};

}  // namespace rmgr
