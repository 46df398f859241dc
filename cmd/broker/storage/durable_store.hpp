// The database with the files that protect it. This is where a batch is committed.
#pragma once

#include <optional>
#include <string>

#include "cmd/broker/storage/disk_reserve.hpp"
#include "cmd/broker/storage/eraser.hpp"
#include "cmd/broker/storage/state_folder.hpp"
#include "cmd/broker/storage/watermark_file.hpp"
#include "core/control/context/ports.hpp"
#include "store/queries/job_queries.hpp"
#include "store/store.hpp"

namespace rmgr {

class DurableStore final : public control::Committer {
public:
    explicit DurableStore(const Instance& instance);

    Store& store() { return store_; }
    JobQueries& history() { return history_; }
    [[nodiscard]] const StateFolder& folder() const { return folder_; }

    void commit(bool sync, bool is_stopping) override;
    void roll_back(const Error& cause) override;
    void probe() override { store_.probe(); }
    control::DiskStatus inspect(bool is_writable) override;

    // Call this after a batch's replies have been sent, because it may wait for the disk. It
    // returns the time at which another commit is needed to erase environments.
    std::optional<WallTime> finish_erasing();
    // If the database was deleted, this writes it to its path again, for the next broker.
    void save_if_deleted();

private:
    Store open_store();
    [[nodiscard]] bool can_erase() const { return !folder_.problem() && !reserve_.is_released(); }

    std::string path_;
    WatermarkFile watermark_;
    DiskReserve reserve_;
    Store store_;
    StateFolder folder_;
    JobQueries history_;
    Eraser eraser_{store_};
};

}  // namespace rmgr
