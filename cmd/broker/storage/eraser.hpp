// Decides when the environments of ended jobs are erased. The first that is due is erased at once.
// Later ones are gathered for a second, because emptying the write-ahead log costs two syncs.
#pragma once

#include <optional>

#include "store/store.hpp"

namespace rmgr {

class Eraser {
public:
    explicit Eraser(Store& store) : store_(&store) {}

    // This must be the last write of a batch.
    void erase_due(WallTime now, bool stopping);
    // Call this after that batch has been committed and answered.
    void clear_log(WallTime now);
    // Returns when the broker must next run a batch, or nothing if there is nothing left to erase.
    [[nodiscard]] std::optional<WallTime> next() const { return next_; }

private:
    Store* store_;
    WallTime not_before_;
    std::optional<WallTime> next_;
    bool may_clear_log_ = false;
};

}  // namespace rmgr
