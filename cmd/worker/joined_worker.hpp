// `rmgr worker`: this machine's worker for a broker elsewhere.
#pragma once

#include <functional>

#include "cmd/broker/config.hpp"
#include "cmd/client/instance.hpp"
#include "cmd/client/join_token.hpp"
#include "cmd/client/system_options.hpp"

namespace rmgr {

struct JoinPlan {
    std::string address;
    std::string name;
    std::optional<JoinToken> token;             // not set: the one that it joined with before
    std::function<void(NodeSettings&)> adjust;  // what the command line adds to the config
};

// Both return when it is told to stop, and throw if the broker refuses it. Its jobs run on.
int run_worker(const Instance& own, const JoinPlan& plan);
int run_system_worker(const Instance& instance, const SystemOptions& options, const JoinPlan& plan);

}  // namespace rmgr
