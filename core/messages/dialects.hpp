// Requests that only the commands of other systems need. None is specific to one system.
#pragma once

#include "core/job/job.hpp"

namespace rmgr::message {

struct QueueOffer {
    std::string name;
    std::vector<std::string> aliases;
    std::optional<Duration> max_time;
    std::optional<Duration> default_time;
    std::vector<std::string> nodes;  // An empty list means all nodes.

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("aliases", self.aliases);
        visit("max_time_s", self.max_time);
        visit("default_time_s", self.default_time);
        visit("nodes", self.nodes);
    }
};

struct AccountOffer {
    std::string name;
    std::vector<std::string> aliases;
    bool open = false;  // This is true if the caller may use the account.

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("aliases", self.aliases);
        visit("open", self.open);
    }
};

struct Offer {
    static constexpr std::string_view type = "offer";
    std::vector<QueueOffer> queues;  // The default queue comes first.
    std::vector<AccountOffer> accounts;
    std::vector<std::string> nodes;
    std::vector<std::string> counted;
    std::vector<std::string> gpu_models;
    std::int64_t most_cpus = 0;  // This and `most_memory` are the maximum on one node.
    Bytes most_memory = 0;
    JobId next_id = 1;

    static void fields(auto& self, auto& visit) {
        visit("queues", self.queues);
        visit("accounts", self.accounts);
        visit("nodes", self.nodes);
        visit("counted", self.counted);
        visit("gpu_models", self.gpu_models);
        visit("most_cpus", self.most_cpus);
        visit("most_memory_bytes", self.most_memory);
        visit("next_id", self.next_id);
    }
};

// Asks for the queues, accounts, nodes and resources that a job can name.
struct OfferQuery {
    static constexpr std::string_view type = "offerings";
    using Reply = Offer;
    static constexpr bool changes_state = false;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct TaskSets {
    static constexpr std::string_view type = "task_sets";
    std::vector<RangeSet> positions;  // This has one set for each state, in the order of JobState.

    static void fields(auto& self, auto& visit) { visit("positions", self.positions); }
};

// Asks for the states of an array's tasks, at a cost that does not grow with the array's size.
struct TaskStates {
    static constexpr std::string_view type = "task_states";
    using Reply = TaskSets;
    static constexpr bool changes_state = false;
    JobId id = 0;

    static void fields(auto& self, auto& visit) { visit("id", self.id); }
};

}  // namespace rmgr::message
