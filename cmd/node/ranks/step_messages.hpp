// Messages between the step controller and the step host on each node. A connection may break and
// be opened again, so every message can be repeated safely. Bytes travel as the streams of
// stream.hpp.
#pragma once

#include "core/messages/stream.hpp"

namespace rmgr {

// Each rank has two keys: one for its output and errors, and one for its PMI messages.
inline AttemptKey stream_key(std::int64_t rank, bool pmi) {
    return {0, rank, pmi ? 1 : 0};
}

// The controller sends this first on every connection.
struct Step {
    static constexpr std::string_view type = "step";
    std::vector<std::string> command;
    std::vector<std::string> environment;  // without the variables that differ between nodes
    std::string cwd;  // relative to the scratch directory, if it is inside that
    std::int64_t first_rank = 0;
    std::int64_t ranks = 0;  // on this node
    std::int64_t size = 0;   // on all nodes

    static void fields(auto& self, auto& visit) {
        visit("command", self.command);
        visit("environment", self.environment);
        visit("cwd", self.cwd);
        visit("first_rank", self.first_rank);
        visit("ranks", self.ranks);
        visit("size", self.size);
    }
};

// The controller sends the whole list of signals so far, so that a repeat does no harm.
struct StepSignals {
    static constexpr std::string_view type = "step_signals";
    std::vector<std::int64_t> signals;

    static void fields(auto& self, auto& visit) { visit("signals", self.signals); }
};

// The host sends this once all of the rank's output is acknowledged.
struct RankEnded {
    static constexpr std::string_view type = "rank_ended";
    std::int64_t rank = 0;
    std::int64_t code = 0;  // as a shell would report it

    static void fields(auto& self, auto& visit) {
        visit("rank", self.rank);
        visit("code", self.code);
    }
};

struct StepOver {
    static constexpr std::string_view type = "step_over";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

}  // namespace rmgr
