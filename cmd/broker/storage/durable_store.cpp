#include "cmd/broker/storage/durable_store.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"
#include "store/file/rescue.hpp"

namespace rmgr {

DurableStore::DurableStore(const Instance& instance)
    : path_(instance.database()),
      watermark_(instance.broker_lock()),
      reserve_(instance),
      store_(open_store()),
      folder_(instance),
      history_(store_.database(), instance.logs()) {
    if (reserve_.is_released()) store_.limit_log(DiskReserve::size / 2);
}

Store DurableStore::open_store() {
    try {
        return Store{path_, watermark_.reached()};
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::storage || !reserve_.release()) throw;
        return Store{path_, watermark_.reached()};
    }
}

void DurableStore::commit(bool sync, bool is_stopping) {
    if (can_erase()) eraser_.erase_due(wall_time(), is_stopping);
    store_.commit(sync);
    watermark_.advance(store_.watermark(), sync);
}

void DurableStore::roll_back(const Error& cause) {
    store_.roll_back();
    // On a small disk, the write-ahead log may itself be what has filled it.
    if (cause.kind() == ErrorKind::storage && reserve_.release())
        store_.limit_log(DiskReserve::size / 2);
}

control::DiskStatus DurableStore::inspect(bool is_writable) {
    folder_.check();
    if (is_writable && !folder_.problem()) {
        const bool was_full = reserve_.is_released();
        reserve_.try_allocate();
        if (was_full && !reserve_.is_released()) store_.limit_log();
    }
    control::DiskStatus status{folder_.problem(), {}, folder_.problem() || reserve_.needs_retry()};
    // The kind is not `storage`, because that would fail the whole batch.
    if (reserve_.is_released()) {
        status.space_problem =
            Error{ErrorKind::refused,
                  fmt::format("no room for new jobs in {}: the disk is full", printable(path_)),
                  "free some space there, for example with 'rmgr prune'; no accepted job is lost"};
    }
    return status;
}

std::optional<WallTime> DurableStore::finish_erasing() {
    eraser_.clear_log(wall_time());
    return eraser_.next();
}

void DurableStore::save_if_deleted() {
    if (!folder_.is_deleted() || path_exists(path_)) return;
    make_directories(parent_of(path_), 0700);
    rescue_database(store_.database(), path_);
}

}  // namespace rmgr
