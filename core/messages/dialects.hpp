// What the commands of other systems ask of the broker, beyond our own. None of it is particular to
// one system.
#pragma once

#include "core/job/job.hpp"

namespace rmgr::message {

struct QueueOffer {
    std::string name;
    std::vector<std::string> aliases;
    std::optional<Duration> max_time;
    std::optional<Duration> default_time;
    std::vector<std::string> nodes;  // none: all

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
    bool open = false;  // to whoever asked

    static void fields(auto& self, auto& visit) {
        visit("name", self.name);
        visit("aliases", self.aliases);
        visit("open", self.open);
    }
};

struct Offer {
    static constexpr std::string_view type = "offer";
    std::vector<QueueOffer> queues;  // the default comes first
    std::vector<AccountOffer> accounts;
    std::vector<std::string> nodes;
    std::vector<std::string> counted;
    std::vector<std::string> gpu_models;
    std::int64_t most_cpus = 0;  // on one node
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

// What a job can name here.
struct OfferQuery {
    static constexpr std::string_view type = "offerings";
    using Reply = Offer;
    static constexpr bool changes_state = false;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct TaskSets {
    static constexpr std::string_view type = "task_sets";
    std::vector<RangeSet> positions;  // for each state, in the order of JobState

    static void fields(auto& self, auto& visit) { visit("positions", self.positions); }
};

// Where the tasks of an array stand, at a cost that does not grow with its size.
struct TaskStates {
    static constexpr std::string_view type = "task_states";
    using Reply = TaskSets;
    static constexpr bool changes_state = false;
    JobId id = 0;

    static void fields(auto& self, auto& visit) { visit("id", self.id); }
};

}  // namespace rmgr::message
