// The state that all parts of the control plane share, and the batch in which they change it.
//
// A batch is all or nothing. `commit` stores it, and `roll_back` discards its writes, its changes
// in memory, and everything that it wanted to send.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/control/context/output.hpp"
#include "core/control/context/ports.hpp"
#include "core/control/context/undo.hpp"
#include "core/engine/engine.hpp"

namespace rmgr::control {

struct JobEnding {
    JobId job = 0;
    JobState state = JobState::succeeded;
};

// These tasks of an array have ended in `state`, or `retry` has reopened them from that state.
struct TaskEnding {
    JobId job = 0;
    RangeSet positions;
    JobState state = JobState::succeeded;
    bool reopened = false;
};

// This says what a batch has done to jobs.
struct BatchSummary {
    std::vector<Order> orders;
    std::vector<JobEnding> endings;
    std::vector<TaskEnding> task_endings;
    bool has_events = false;
    RangeSet jobs;  // These jobs have new events.
};

// Such an error fails the whole batch, and not only the request that met it.
inline bool is_storage_failure(const Error& error) {
    return error.kind() == ErrorKind::storage || error.kind() == ErrorKind::damaged;
}

class State {
public:
    State(Ports ports, InstanceInfo instance, Config config, Now now);

    [[nodiscard]] const InstanceInfo& instance() const { return instance_; }
    [[nodiscard]] bool is_shared() const { return instance_.service.has_value(); }
    [[nodiscard]] const Config& config() const { return *config_; }
    void set_config(Config config) { config_.edit() = std::move(config); }
    [[nodiscard]] Host& host() const { return *ports_.host; }
    [[nodiscard]] const Codec& codec() const { return *ports_.codec; }
    UndoLog& undo_log() { return undo_log_; }

    Engine& engine();
    [[nodiscard]] const ClusterState& cluster() const { return engine_.cluster(); }
    [[nodiscard]] Now now() const { return cluster().now(); }
    // Writes what the engine has decided since the last call.
    void record();
    // These two call `record`, so that a read is never out of date.
    Storage& storage();
    History& history();

    // Returns the unfinished jobs of `rmgr run` that an earlier broker accepted.
    [[nodiscard]] const std::vector<JobId>& inherited_runs() const { return inherited_runs_; }
    [[nodiscard]] const std::optional<message::Stop>& stop() const { return *stop_; }
    [[nodiscard]] bool is_cancelling_all() const { return stop().value_or(message::Stop{}).cancel; }
    void set_stop(const message::Stop& stop);

    // Logs an event that changes no job. Its time is filled in.
    void add_event(EventRecord event);
    // Tells whether this batch has recorded an event of the job.
    [[nodiscard]] bool has_new_events(JobId job) const { return summary_.jobs.contains(job); }
    // Returns the attempts that this batch has lost since the last call, each with a node.
    std::vector<std::pair<AttemptKey, NodeId>> take_lost_attempts();

    // What a batch sends with these functions leaves only if the batch is committed.
    void reply(const Caller& caller, message::Reply reply);
    void refuse(const Caller& caller, const Error& error);
    void order(NodeId node, WorkerOrder order);
    // Sends the order to the node that runs the attempt's command, if the attempt is open.
    void order_for(const AttemptKey& key, WorkerOrder order);
    void act(Action action) { output_.actions.push_back(std::move(action)); }
    void log(std::string line) { output_.log.push_back(std::move(line)); }
    // Outside a batch the function runs at once.
    void after_commit(std::function<void()> function);
    Output take_output() { return std::exchange(output_, {}); }

    // Asks for a batch in this step or the next, because there may be something to decide.
    void request_batch() { batch_requested_ = true; }
    [[nodiscard]] bool is_batch_requested() const { return batch_requested_; }

    // Returns true if the disk's status has changed. It also finds out whether a storage failure is
    // over.
    bool inspect_disk();
    // Returns false, and opens no batch, while the storage has failed.
    bool begin_batch();
    BatchSummary commit(bool has_requests);
    void run_after_commit();
    // The engine is loaded again from the storage, so the caller must describe the nodes again.
    void roll_back(const Error& cause);

    // This is set from a failed commit until the storage works again. Nothing can change meanwhile.
    [[nodiscard]] const std::optional<Error>& storage_failure() const { return storage_failure_; }
    // This is also set if the disk is full or the state folder is unusable. No job is accepted or
    // started meanwhile.
    [[nodiscard]] const std::optional<Error>& disk_problem() const;
    void require_disk() const;
    [[nodiscard]] const DiskStatus& disk() const { return disk_; }

private:
    [[nodiscard]] std::size_t output_count() const;

    Ports ports_;
    InstanceInfo instance_;
    UndoLog undo_log_;
    Undoable<Config> config_;
    Undoable<std::optional<message::Stop>> stop_{undo_log_};
    Engine engine_;
    std::vector<JobId> inherited_runs_;
    Output output_;
    bool batch_requested_ = true;

    // These belong to the open batch.
    BatchSummary summary_;
    std::vector<std::pair<AttemptKey, NodeId>> lost_attempts_;
    std::vector<std::function<void()>> after_commit_;
    Engine::Unstored unstored_at_begin_;
    std::size_t output_at_begin_ = 0;
    bool needs_sync_;

    DiskStatus disk_;
    std::optional<Error> storage_failure_;
};

// Tells whether this node is the attempt's first, which runs its command.
bool runs_command_of(const ClusterState& cluster, NodeId node, const AttemptKey& key);

}  // namespace rmgr::control
