// Runs `rmgr worker`, this machine's worker for a broker on another machine.
#pragma once

#include <functional>

#include "cmd/api/instance/instance.hpp"
#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/instance/system_options.hpp"
#include "core/config/config.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// A pilot worker leaves by itself when one of these times runs out.
struct PilotTimeouts {
    Clock::time_point began;
    std::optional<Duration> life;
    Duration join_timeout{};    // for the first join
    Duration broker_timeout{};  // for an absent broker, while the pilot has no job
};

struct JoinOptions {
    std::vector<std::string> addresses;
    std::string name;
    std::optional<JoinToken> token;             // not set: use the token of the last join
    std::function<void(NodeSettings&)> adjust;  // applies the command line's options
    std::optional<PilotTimeouts> pilot;
};

// These two return when the worker is told to stop, and leave its jobs running. They throw if the
// broker refuses the worker.
int run_worker(const Instance& own, const JoinOptions& join);
int run_system_worker(const Instance& instance, const SystemOptions& options,
                      const JoinOptions& join);
// Runs a worker that reads no config file. When it is told to stop, its jobs are ended as `lost`.
void run_pilot_worker(const Instance& instance, const JoinOptions& join);

}  // namespace rmgr
