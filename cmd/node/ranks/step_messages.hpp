// Between `rmgr launch` and the host of its ranks on each node. A line may break and be dialled
// again, so all here can be said twice. Bytes travel as the streams of stream.hpp.
#pragma once

#include "core/messages/stream.hpp"

namespace rmgr {

// A rank's own output and errors, and its talk with the PMI server.
inline AttemptKey stream_key(std::int64_t rank, bool pmi) {
    return {0, rank, pmi ? 1 : 0};
}

// `launch`: first, on every line.
struct Step {
    static constexpr std::string_view type = "step";
    std::vector<std::string> command;
    std::vector<std::string> environment;  // without what each node has of its own
    std::string cwd;                       // relative to the scratch directory, if it is in that
    std::int64_t first_rank = 0;
    std::int64_t ranks = 0;  // on this node
    std::int64_t size = 0;   // on all

    static void fields(auto& self, auto& visit) {
        visit("command", self.command);
        visit("environment", self.environment);
        visit("cwd", self.cwd);
        visit("first_rank", self.first_rank);
        visit("ranks", self.ranks);
        visit("size", self.size);
    }
};

// `launch`: every signal so far.
struct StepSignals {
    static constexpr std::string_view type = "step_signals";
    std::vector<std::int64_t> signals;

    static void fields(auto& self, auto& visit) { visit("signals", self.signals); }
};

// Host: once all that the rank wrote is acknowledged.
struct RankEnded {
    static constexpr std::string_view type = "rank_ended";
    std::int64_t rank = 0;
    std::int64_t code = 0;  // as a shell would give it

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
