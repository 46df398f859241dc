// Keeps the engine's readings of the cards fresh while it matters: while a job waits for a card or
// holds one, or somebody looks. At other times there are no readings, and nothing wakes up.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/nodes/workers.hpp"
#include "core/messages/gpus.hpp"

namespace rmgr {

class NodeGpuWatch {
public:
    // `wake` is called when jobs should be scheduled again.
    NodeGpuWatch(Loop& loop, Books& books, Workers& workers, NodeId node,
                 const Duration& idle_after, Callback wake);

    // Starts to watch if the queue calls for it. False for the moment that the first readings take,
    // so that a job is not passed only because its card has not been looked at.
    bool ready_to_schedule(bool wanted);
    void take(GpuReadings report);
    void forget_worker();

    // Calls back once the ledger has recent readings, or after a short wait for them; at once if no
    // card is measured.
    void with_fresh_readings(Callback callback);
    // Set when a booked card has been idle for long enough to be flagged.
    [[nodiscard]] std::optional<Duration> idle_for(const std::string& gpu_id) const;
    // Why a measured card has no reading, if the worker has tried.
    [[nodiscard]] const std::optional<std::string>& problem() const { return problem_; }

private:
    struct Idleness {
        Clock::time_point since;
        std::vector<AttemptKey> holders;
    };

    [[nodiscard]] const Node* measured_node() const;
    [[nodiscard]] bool is_needed(bool wanted) const;
    void watch();
    void tick();
    void ask();
    void note_idleness(const std::vector<GpuReading>& readings);
    void stop_waiting();

    Books* books_;
    Workers* workers_;
    NodeId node_;
    const Duration* idle_after_;  // in the config, which may be reloaded
    Callback wake_;
    Timer next_query_;     // runs for as long as we watch
    Timer first_reading_;  // runs while that is waited for
    Clock::time_point last_needed_;
    int unanswered_ = 0;
    std::vector<Callback> waiting_;
    std::map<std::string, Idleness> idle_;
    std::optional<std::string> problem_;
};

// The same for every node that has a card which can be read.
class GpuWatch {
public:
    GpuWatch(Loop& loop, Books& books, Workers& workers, const Duration& idle_after, Callback wake)
        : loop_(&loop),
          books_(&books),
          workers_(&workers),
          idle_after_(&idle_after),
          wake_(std::move(wake)) {}

    // After its hardware has been described.
    void meet(NodeId node);
    // Only the broker's own node is waited for.
    bool ready_to_schedule();
    void take(NodeId node, GpuReadings report);
    void forget_worker(NodeId node);
    void with_fresh_readings(Callback callback);

    [[nodiscard]] std::optional<Duration> idle_for(const std::string& gpu_id) const;
    // Of that node, or of any.
    [[nodiscard]] std::optional<std::string> problem(std::optional<NodeId> node = {}) const;

private:
    Loop* loop_;
    Books* books_;
    Workers* workers_;
    const Duration* idle_after_;
    Callback wake_;
    std::map<NodeId, NodeGpuWatch> nodes_;
};

}  // namespace rmgr
