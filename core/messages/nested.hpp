// Messages about the instances that run inside this instance's jobs.
#pragma once

#include "core/config/node_settings.hpp"
#include "core/messages/instance.hpp"

namespace rmgr {

// This is what a job holds on one of its nodes, in the form in which a worker would offer it.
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
    std::vector<NodeAllocation> nodes;  // The caller's own node comes first.

    static void fields(auto& self, auto& visit) { visit("plots", self.nodes); }
};

// `rmgr instance` sends this to register a nested instance with each broker that it meets.
struct RegisterNested {
    static constexpr std::string_view type = "nest";
    using Reply = NestedAllocation;
    static constexpr bool changes_state = false;
    AttemptKey key;
    std::string folder;
    bool temporary = false;  // The folder is removed if the job ends before the instance does.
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
    std::optional<std::string> folder;  // Only the instance's owner is told this.
    bool is_here = false;               // This is true if the instance is on the caller's machine.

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
