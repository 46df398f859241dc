// Commands that the broker needs run as the user: those of --notify, automatic pruning, and the
// removal of files. Each is an attempt with a negative task number that books nothing, so the
// worker confines it and, across any crash, starts it once. The engine never hears of them.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cmd/broker/chore_launches.hpp"
#include "cmd/broker/orders.hpp"

namespace rmgr {

class Chores {
public:
    // `wake` asks for a batch.
    Chores(Loop& loop, Books& books, Orders& orders, LocalWorker& worker, const Instance& instance,
           const Config& config, Callback wake);

    // Takes the chores out of the hello's attempts.
    void meet_worker(WorkerHello& hello);
    void forget_worker();

    // In a batch: has the TMPDIR removed that this attempt may have left.
    void tidy_after(const AttemptKey& key);

    // The first two are part of a batch, `prepare` at its very end; the third follows if it was
    // stored.
    void record(const ResultReport& report);
    void prepare(bool stopping);
    void carry_out(const Batch& batch);

    // For `stop --cancel`, until it is true. What is due gets a few seconds, and is then cancelled
    // if it has started, or else left for the next broker.
    bool wind_down();

private:
    void record_notification(const AttemptKey& key, const Result& result);
    void prepare_notifications();
    void prepare_removals();
    void prepare_pruning();
    [[nodiscard]] bool is_pruning() const;
    [[nodiscard]] bool is_time_to_prune() const;
    void cancel_all();

    Books* books_;
    Orders* orders_;
    LocalWorker* worker_;
    const Instance* instance_;
    const Config* config_;
    Callback wake_;

    bool has_worker_ = false;
    std::set<AttemptKey> running_;
    std::vector<Launch> prepared_;
    std::vector<AttemptKey> recorded_;

    std::optional<WallTime> last_pruning_;
    bool pruning_wanted_ = false;
    Timer settled_in_;
    Timer stop_deadline_;
    bool cancelling_ = false;
};

}  // namespace rmgr
