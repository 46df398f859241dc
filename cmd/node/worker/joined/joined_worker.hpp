// `rmgr worker`: this machine's worker for a broker elsewhere.
#pragma once

#include <functional>

#include "cmd/api/instance/instance.hpp"
#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/instance/system_options.hpp"
#include "core/config/config.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// For a worker that is to leave by itself.
struct Stint {
    Clock::time_point began;
    std::optional<Duration> life;
    Duration first_patience{};  // to join at all
    Duration patience{};        // for a broker that is away, while it has no job
};

struct JoinPlan {
    std::vector<std::string> addresses;
    std::string name;
    std::optional<JoinToken> token;             // not set: the one that it joined with before
    std::function<void(NodeSettings&)> adjust;  // what the command line adds to the config
    std::optional<Stint> stint;
};

// Both return when it is told to stop, and throw if the broker refuses it. Its jobs run on.
int run_worker(const Instance& own, const JoinPlan& plan);
int run_system_worker(const Instance& instance, const SystemOptions& options, const JoinPlan& plan);
// With a stint, and no config. When it is told to stop, its jobs end and are reported `lost`.
void run_guest_worker(const Instance& instance, const JoinPlan& plan);

}  // namespace rmgr
