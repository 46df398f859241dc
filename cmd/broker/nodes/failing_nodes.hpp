// Finds a machine that fails every job. Jobs also fail by themselves, so it takes a comparison:
// the same user's like-named jobs must be doing well elsewhere meanwhile.
#pragma once

#include <map>

#include "cmd/broker/nodes/roster.hpp"
#include "cmd/io/loop.hpp"

namespace rmgr {

class FailingNodes {
public:
    struct Handlers {
        std::function<void(NodeId, const std::string& reason)> drain;
        Callback wake;
    };

    FailingNodes(Loop& loop, Books& books, Roster& roster, const Config& config, Handlers handlers);

    // Both are part of a batch; the first comes before the engine hears of the result.
    void note(NodeId node, const AttemptKey& key, const Result& result);
    void judge();

private:
    using Kin = std::pair<std::string, std::uint32_t>;

    struct Fate {
        bool succeeded = false;
        Duration began{};
        Duration ended{};
    };
    struct Streak {
        std::int64_t failures = 0;
        Duration began{};
        Kin similarity;  // of the last
        std::string last;
        bool never_ran = false;
        std::optional<Duration> suspected;
    };
    enum class Finding : std::uint8_t { guilty, innocent, undecided, untested };

    [[nodiscard]] Kin kin_of(const AttemptKey& key) const;
    [[nodiscard]] Finding compare(NodeId node, const Streak& streak) const;

    Books* books_;
    Roster* roster_;
    const Config* config_;
    Handlers handlers_;
    std::map<Kin, std::map<NodeId, Fate>> fates_;  // the last on each node
    std::map<NodeId, Streak> streaks_;
    Timer next_look_;
};

}  // namespace rmgr
