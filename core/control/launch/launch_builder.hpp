// Works out what a worker must be told to run an attempt, and which of its files must be
// transferred.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/control/nodes/node_registry.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"
#include "core/launch/script.hpp"
#include "core/launch/transfer_list.hpp"

namespace rmgr::control {

class LaunchBuilder {
public:
    struct LogTarget {
        NodeId origin = 0;
        std::string user;
        LogPaths paths;
        bool continues = false;
        bool is_default_log = false;  // This is true if the user has not named the output file.
        std::int64_t umask = 0;
        Bytes limit = 0;
        EarlierLogs earlier;
    };

    LaunchBuilder(State& state, const NodeRegistry& nodes) : state_(&state), nodes_(&nodes) {}

    Launch launch_for(const AttemptKey& key, NodeId node);
    [[nodiscard]] Limits limits_of(const AttemptKey& key, NodeId node) const;
    // Throws if a task's values cannot be put into the paths.
    TransferList transfer_list_for(const AttemptKey& key, NodeId node);
    LogTarget log_target_of(const AttemptKey& key);
    // Call this whenever a job may have been edited.
    void drop_cache() {
        job_.reset();
        context_.reset();
        invocation_.reset();
    }

private:
    // Loads the job and its context for the other private functions, and returns the task's values.
    std::vector<std::string> load(const AttemptKey& key);
    [[nodiscard]] const Submission& submission() const { return job_.value().second.submission; }
    [[nodiscard]] std::string log_folder() const {
        return submission().log_folder.value_or(state_->instance().log_folder);
    }
    [[nodiscard]] NodeId origin() const;
    [[nodiscard]] bool can_reach(NodeId node, const std::string& path) const;
    [[nodiscard]] LogPaths log_paths_of(const AttemptKey& key, std::span<const std::string> values,
                                        std::optional<std::int64_t> number = {}) const;
    [[nodiscard]] EarlierLogs earlier_logs_of(const AttemptKey& key, const LogPaths& logs,
                                              std::span<const std::string> values) const;
    // Returns null if the task reads its program from the file.
    const ScriptInvocation* invocation_for(const AttemptKey& key);
    [[nodiscard]] bool has_older_worker(NodeId node) const;
    void add_environment(Launch& launch, NodeId node) const;
    void add_files(Launch& launch, NodeId node, std::span<const std::string> values);
    void add_scratch(Launch& launch, NodeId node, std::span<const std::string> values,
                     bool needs_folder) const;
    [[nodiscard]] bool copies_to(NodeId node) const;
    void add_starter(Launch& launch, std::span<const std::string> values) const;

    State* state_;
    const NodeRegistry* nodes_;
    // These are cached, because consecutive launches mostly have the same job or at least the same
    // context.
    std::optional<std::pair<JobId, StoredJob>> job_;
    bool owner_is_gone_ = false;  // The owner's name may belong to another user by now.
    std::optional<std::pair<ContextId, Context>> context_;
    std::vector<TaskScript> task_scripts_;
    std::optional<std::pair<ScriptId, ScriptInvocation>> invocation_;
};

}  // namespace rmgr::control
