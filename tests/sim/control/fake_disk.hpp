// The real store in a temporary folder, with the faults of a disk. It replaces DurableStore.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cmd/broker/storage/eraser.hpp"
#include "core/control/context/ports.hpp"
#include "store/queries/job_queries.hpp"
#include "store/store.hpp"
#include "tests/sim/control/timers.hpp"

namespace rmgr::sim {

// The broker dies where this is thrown. It is no std::exception, so no handler can catch it.
struct Crash {};

class FakeDisk final : public control::Committer {
public:
    struct Faults {
        std::int64_t failing_commits = 0;
        std::optional<std::int64_t> rows_until_failure;  // One statement fails after this many.
        bool is_broken = false;                          // Every write fails.
        bool is_full = false;                            // Only the reserve is left.
        bool crashes_before_sync = false;

        [[nodiscard]] bool may_fail() const {
            return failing_commits > 0 || rows_until_failure || is_broken;
        }
    };

    // A result with this detail makes the store throw, as a bug in it would.
    static constexpr const char* poison = "poison";

    explicit FakeDisk(const Timers& timers);
    ~FakeDisk() override;
    FakeDisk(const FakeDisk&) = delete;
    FakeDisk(FakeDisk&&) = delete;
    FakeDisk& operator=(const FakeDisk&) = delete;
    FakeDisk& operator=(FakeDisk&&) = delete;

    // A broker opens the database when it starts, and closes it when it ends.
    void open();
    void close();
    Store& store() { return *store_; }
    JobQueries& history() { return *history_; }
    // This is a second connection, which sees only what was committed.
    Store& committed() { return *reader_; }

    void commit(bool sync, bool is_stopping) override;
    void roll_back(const Error& cause) override;
    void probe() override { store_->probe(); }
    control::DiskStatus inspect(bool is_writable) override;
    std::optional<WallTime> finish_erasing();

    // From now on, the disk keeps a copy of itself from before the commits that are not synced.
    void expect_power_cut() { expects_power_cut_ = true; }
    [[nodiscard]] bool could_lose_commits() const { return copy_.has_value(); }
    // The database must be closed.
    void cut_power();

    // These are all transitions that were committed, even those of jobs that were pruned since.
    [[nodiscard]] const std::vector<Transition>& transitions() const { return transitions_; }
    [[nodiscard]] std::int64_t batches() const { return batches_; }
    [[nodiscard]] std::int64_t rollbacks() const { return rollbacks_; }
    // A batch that writes nothing is no commit.
    [[nodiscard]] std::int64_t commits() const { return commits_; }
    [[nodiscard]] std::int64_t synced_commits() const { return synced_commits_; }

    Faults faults;

private:
    class RecordingStore final : public Store {
    public:
        using Store::Store;
        void record(std::span<const Transition> transitions, const ClusterState& cluster,
                    WallTime now) override;
        std::vector<Transition> uncommitted;
    };

    void add_failing_triggers();

    const Timers* timers_;
    std::filesystem::path folder_;
    std::optional<RecordingStore> store_;
    std::optional<JobQueries> history_;
    std::optional<Eraser> eraser_;
    std::optional<Store> reader_;

    std::vector<Transition> transitions_;
    std::int64_t batches_ = 0;
    std::int64_t rollbacks_ = 0;
    std::int64_t commits_ = 0;
    std::int64_t synced_commits_ = 0;
    Watermark watermark_;
    Watermark synced_watermark_;
    bool expects_power_cut_ = false;
    std::optional<std::size_t> copy_;  // The copy has this many transitions.
};

}  // namespace rmgr::sim
