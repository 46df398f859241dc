// What the broker knows of each node beyond what scheduling needs, and how that follows from it.
#pragma once

#include <map>

#include "cmd/broker/books/books.hpp"
#include "core/config/config.hpp"
#include "core/messages/instance.hpp"
#include "core/messages/pool.hpp"
#include "core/messages/stopped.hpp"
#include "core/messages/worker.hpp"

namespace rmgr {

// It is stored, so that a job can be accepted for a machine that is away.
struct NodeFacts {
    Introduction introduction;
    Machine found;
    std::optional<std::string> only_user;
    Duration lease{};

    static void fields(auto& self, auto& visit) {
        visit("introduction", self.introduction);
        visit("found", self.found);
        visit("only_user", self.only_user);
        visit("lease_s", self.lease);
    }
};

struct Post {
    NodeFacts facts;
    Machine machine;  // as found, with what its settings add
    std::int64_t token = 0;
    bool trusted = false;
    std::optional<std::int64_t> pid;  // of its worker, from its hello until it goes
    Duration round_trip{};
    Duration clock_ahead{};
    Presence presence;
    bool suspect = false;                 // of failing every job
    std::vector<StoppedProcess> stopped;  // the broker's own worker or launcher
    std::vector<StoppedProcess> stopped_executors;
    std::optional<Duration> ends;  // on the steady clock, if it has said that it will

    [[nodiscard]] const NodeSettings& settings() const { return facts.introduction.settings; }
};

class Roster {
public:
    Roster(Books& books, const Instance& instance, const Config& config);

    [[nodiscard]] const std::map<NodeId, Post>& posts() const { return posts_; }
    [[nodiscard]] const Post& at(NodeId node) const { return posts_.at(node); }
    Post& at(NodeId node) { return posts_.at(node); }
    Post& enlist(NodeId node) { return posts_[node]; }
    void remove(NodeId node) {
        posts_.erase(node);
        ageings_.erase(node);
    }

    // Each tells the engine what has changed in the post.
    void describe(NodeId node);
    void describe_absence(NodeId node);
    void set_load(NodeId node, double load);
    // Before each scheduling pass: brings up to date how long the nodes that will end have left.
    void age();
    [[nodiscard]] std::optional<Duration> next_ageing() const;

    [[nodiscard]] bool shares(NodeId one, NodeId other, std::string_view path) const {
        return one == other || is_shared(at(one).machine.disks, at(other).machine.disks, path);
    }
    [[nodiscard]] message::NodeState state_of(NodeId node) const;

private:
    Books* books_;
    std::map<NodeId, Post> posts_;
    std::map<NodeId, Duration> ageings_;
};

}  // namespace rmgr
