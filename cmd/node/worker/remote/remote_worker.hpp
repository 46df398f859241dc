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
struct PilotTimeouts {
    Clock::time_point began;
    std::optional<Duration> life;
    Duration join_timeout{};    // to join at all
    Duration broker_timeout{};  // for a broker that is away, while it has no job
};

struct JoinOptions {
    std::vector<std::string> addresses;
    std::string name;
    std::optional<JoinToken> token;             // not set: the one that it joined with before
    std::function<void(NodeSettings&)> adjust;  // what the command line adds to the config
    std::optional<PilotTimeouts> pilot;
};

// Both return when it is told to stop, and throw if the broker refuses it. Its jobs run on.
int run_worker(const Instance& own, const JoinOptions& join);
int run_system_worker(const Instance& instance, const SystemOptions& options,
                      const JoinOptions& join);
// With a stint, and no config. When it is told to stop, its jobs end and are reported `lost`.
void run_pilot_worker(const Instance& instance, const JoinOptions& join);

}  // namespace rmgr
