// Turns what happens into decisions. Each call leaves transitions to store and orders for workers;
// the caller must store the first before it sends the second. Orders may be lost at any time: when
// a node joins, what it knows is compared with the ledger, and what is missing is ordered again.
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
    enum class Kind : std::uint8_t { launch, wish, signal, forget };

    Kind kind = Kind::launch;
    NodeId node = 0;
    AttemptKey key;
    Wish wish = Wish::run;
    std::int64_t signal = 0;
    bool tree = false;
};

enum class Verdict : std::uint8_t { changed, unchanged, refused };

class Engine {
public:
    explicit Engine(Ledger ledger = {}) : ledger_(std::move(ledger)) {}

    [[nodiscard]] const Ledger& ledger() const { return ledger_; }

    // From users. The job must be unfinished.
    void submit(JobId id, const Request& request, const TaskSet& tasks, bool held);
    Verdict hold(JobId id);
    Verdict release(JobId id);
    Verdict pause(JobId id);
    Verdict resume(JobId id);
    Verdict cancel(JobId id, const std::optional<std::string>& why = {});
    Verdict signal(JobId id, std::int64_t number, bool tree);

    // From workers. `known` are the attempts that the node has accepted and not forgotten. If its
    // record is not `complete`, as after a reboot, any other attempt may have run and is lost.
    void describe_node(NodeId node, std::string name, const Amounts& capacity);
    void node_joined(NodeId node, std::span<const AttemptKey> known, bool complete);
    void node_left(NodeId node) { ledger_.set_online(node, false); }
    void attempt_ended(NodeId node, const AttemptKey& key, Result result);

    // First come, first served: nothing passes the oldest job that could ever fit.
    void schedule();
    // What an unfinished job is waiting for, if anything.
    [[nodiscard]] std::optional<std::string> explain(JobId id) const;

    std::vector<Transition> take_transitions() { return std::exchange(transitions_, {}); }
    std::vector<Order> take_orders() { return std::exchange(orders_, {}); }

private:
    void emit(Event event) { transitions_.push_back(ledger_.apply(std::move(event))); }
    bool emit_for(const TaskSet& tasks, JobId id, EventKind kind);
    void emit_for(const AttemptKey& key, EventKind kind, std::optional<std::string> detail = {});
    void order(Order order);
    void order_wish(const AttemptKey& key);
    void end(const AttemptKey& key, Result result);

    Ledger ledger_;
    std::vector<Transition> transitions_;
    std::vector<Order> orders_;
    std::vector<Order> held_signals_;  // for nodes that are offline
};

}  // namespace rmgr
