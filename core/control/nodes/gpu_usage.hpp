// Keeps the engine's readings of the GPUs fresh while a job waits for a GPU or holds one, or while
// somebody looks at them. At other times there are no readings, and no timer runs.
//
// Readings are not stored, so a rollback does not change them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/control/context/state.hpp"

namespace rmgr::control {

class GpuUsage {
public:
    explicit GpuUsage(State& state) : state_(&state) {}

    // Call this after the node's hardware has been described to the engine.
    void add_node(NodeId node);
    void remove_node(NodeId node);
    void handle(NodeId node, GpuReadings report);
    // Gives the readings to an engine that was just loaded.
    void describe_all();

    // Starts to read the GPUs if jobs need that. The result is false while the first readings of
    // the local node are awaited, so that no job is overtaken only because its GPU was not read.
    bool prepare_to_schedule();
    // Starts to read all GPUs, for somebody who looks at them.
    void refresh();
    [[nodiscard]] bool awaits_first_readings() const;

    void handle_deadlines();
    [[nodiscard]] std::optional<Duration> next_deadline() const;

    // The result is set once a booked GPU has been idle for long enough to be reported.
    [[nodiscard]] std::optional<Duration> idle_for(const std::string& gpu_id) const;
    // Says why a GPU of that node, or of any node, has no reading although the worker has tried.
    [[nodiscard]] std::optional<std::string> problem(std::optional<NodeId> node = {}) const;

private:
    struct IdlePeriod {
        Duration since{};
        std::vector<AttemptKey> holders;
    };
    struct Sampling {
        std::optional<Duration> next_query;  // This is set for as long as the node is being read.
        std::optional<Duration> first_reading_deadline;
        Duration last_needed{};
        int unanswered = 0;
        std::vector<GpuReading> readings;
        std::map<std::string, IdlePeriod> idle;
        std::optional<std::string> problem;
    };

    [[nodiscard]] const Node* readable_node(NodeId node) const;
    [[nodiscard]] bool is_needed(NodeId node, bool is_wanted) const;
    void start(NodeId node, Sampling& sampling);
    void stop(NodeId node, Sampling& sampling);
    void query(NodeId node, Sampling& sampling);
    void note_idle_gpus(NodeId node, Sampling& sampling);

    State* state_;
    std::map<NodeId, Sampling> nodes_;  // This has only the nodes with a GPU that can be read.
};

}  // namespace rmgr::control
