// About instances that run inside this one's jobs.
#pragma once

#include "core/config/node_settings.hpp"
#include "core/messages/instance.hpp"

namespace rmgr {

// What a job holds on one of its nodes, as a worker there would offer it.
struct NodeAllocation {
    std::string node;
    NodeSettings settings;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("settings", self.settings);
    }
};

namespace message {

struct NestedAllocation {
    static constexpr std::string_view type = "plots";
    std::vector<NodeAllocation> nodes;  // the caller's own first

    static void fields(auto& self, auto& visit) { visit("plots", self.nodes); }
};

// From `rmgr instance`, to each broker that it meets.
struct RegisterNested {
    static constexpr std::string_view type = "nest";
    using Reply = NestedAllocation;
    static constexpr bool changes_state = false;
    AttemptKey key;
    std::string folder;
    bool temporary = false;  // to be removed, if the job ends before the instance does
    bool ended = false;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("folder", self.folder);
        visit("temporary", self.temporary);
        visit("ended", self.ended);
    }
};

struct NestedInstance {
    AttemptKey key;
    bool in_array = false;
    std::string user;
    std::string node;
    std::optional<std::string> folder;  // only for its owner
    bool is_here = false;               // on the machine of whoever asks

    bool paused = false;

    [[nodiscard]] std::string id_text() const {
        return std::to_string(key.job) + (in_array ? '.' + std::to_string(key.task) : "");
    }

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("in_array", self.in_array);
        visit("user", self.user);
        visit("node", self.node);
        visit("folder", self.folder);
        visit("is_here", self.is_here);
        visit("paused", self.paused);
    }
};

struct NestedList {
    static constexpr std::string_view type = "nest_list";
    std::vector<NestedInstance> instances;

    static void fields(auto& self, auto& visit) { visit("nests", self.instances); }
};

struct ListNested {
    static constexpr std::string_view type = "list_nests";
    using Reply = NestedList;
    static constexpr bool changes_state = false;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

}  // namespace message
}  // namespace rmgr
