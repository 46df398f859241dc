// Turns what happens into decisions. Each call leaves transitions to store and orders for workers;
// the caller must store the first before it sends the second. Orders may be lost at any time: when
// a node joins, what it knows is compared with the ledger, and what is missing is ordered again.
//
// engine.cpp has what users ask, results.cpp what workers report, and scheduling.cpp what starts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/ledger.hpp"

namespace rmgr {

struct Order {
    enum class Kind : std::uint8_t { launch, launch_ahead, recall, wish, signal, forget };

    Kind kind = Kind::launch;
    NodeId node = 0;
    AttemptKey key;
    Wish wish = Wish::run;
    std::int64_t signal = 0;
    bool tree = false;
};

enum class Verdict : std::uint8_t { changed, unchanged, refused };

// The tasks of an unfinished job that a change is meant for.
struct Scope {
    JobId job = 0;
    std::optional<RangeSet> positions;  // not set: all
    std::vector<JobState> states;       // none: any

    [[nodiscard]] bool has(JobState state) const;
};

class Engine {
public:
    explicit Engine(Ledger ledger = Ledger{}) : ledger_(std::move(ledger)) {}

    [[nodiscard]] const Ledger& ledger() const { return ledger_; }
    void advance(Now now) { ledger_.advance(now); }

    // From users.
    void submit(JobId id, Plan plan, bool held);
    // For tasks whose dependency could no longer be met by the time they were submitted.
    void skip(JobId id, const RangeSet& positions, const std::string& why);
    Verdict hold(const Scope& scope);
    Verdict release(const Scope& scope);
    Verdict pause(const Scope& scope);
    Verdict resume(const Scope& scope);
    Verdict cancel(const Scope& scope, const std::optional<std::string>& why = {});
    Verdict signal(const Scope& scope, std::int64_t number, bool tree);
    // A new plan for the job, if given, and new notes for some of its tasks.
    void edit(JobId id, std::optional<Plan> plan, TaskNotes notes, std::string what);
    // Brings back a job that has ended, ready for `retry`, which must follow.
    void reopen(JobId id, const Plan& plan, const TaskCounts& counts);
    // `notes` give the next attempt's number for those that have run before.
    void retry(JobId id, const RangeSet& positions, JobState ended_as, TaskNotes notes);
    void drain(NodeId node, Drain drain);

    // From workers. `known` are the attempts that the node has accepted and not forgotten. If its
    // record is not `complete`, as after a reboot, any other attempt may have run and is lost.
    void describe_node(NodeId node, NodeSpec spec) { ledger_.describe_node(node, std::move(spec)); }
    void set_pool_counts(Counts counted) { ledger_.set_pool_counts(std::move(counted)); }
    // A measured card with no reading is not given out.
    void read_gpus(NodeId node, std::vector<GpuReading> readings) {
        ledger_.set_readings(node, std::move(readings));
    }
    void node_joined(NodeId node, std::span<const AttemptKey> known, bool complete);
    void node_left(NodeId node) { ledger_.set_online(node, false); }
    void attempt_ended(NodeId node, const AttemptKey& key, Result result,
                       const std::optional<AttemptKey>& successor = {});
    void attempt_returned(const AttemptKey& key);

    // First come, first served, by priority. Only a job that waits for a GPU or a counted resource
    // is passed, and only by jobs that do not want that too.
    void schedule();
    // Takes back every task that was handed to a worker ahead of time.
    void recall();
    // What an unfinished job is waiting for, if anything.
    [[nodiscard]] std::optional<std::string> explain(JobId id) const;

    std::vector<Transition> take_transitions() { return std::exchange(transitions_, {}); }
    std::vector<Order> take_orders() { return std::exchange(orders_, {}); }

private:
    void emit(Event event);
    bool emit_for(const RangeSet& tasks, JobId id, EventKind kind,
                  std::optional<std::string> detail = {});
    void emit_for(const AttemptKey& key, Event event);
    void order(Order order);
    void order_wish(const AttemptKey& key);

    [[nodiscard]] RangeSet waiting_in(const Scope& scope,
                                      std::initializer_list<JobState> states) const;
    [[nodiscard]] std::vector<AttemptKey> attempts_in(const Scope& scope, bool ahead) const;
    bool redirect(const Scope& scope, JobState state, std::initializer_list<JobState> from);

    void take_over(const AttemptKey& key);
    void end(const AttemptKey& key, Result result);
    [[nodiscard]] std::optional<TaskNote> note_for_retry(const AttemptKey& key,
                                                         const Result& result) const;
    void learn_memory(const AttemptKey& key, const Result& result);

    bool resume_attempts();
    bool promote();
    void start_next(JobId id, Allocation allocation, bool ahead);
    void hand_ahead(Shape& shape);

    Ledger ledger_;
    std::vector<Transition> transitions_;
    std::vector<Order> orders_;
    std::vector<Order> held_signals_;  // for nodes that are offline
};

// Equal for attempts of which one can take over from another; empty for those that cannot.
std::string slot_of(const Allocation& allocation);

}  // namespace rmgr
