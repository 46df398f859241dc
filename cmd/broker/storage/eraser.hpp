// Decides when the environments of ended jobs are erased. The first that falls due is erased at
// once. After that they are gathered for a second, because emptying the log costs two syncs.
#pragma once

#include <optional>

#include "store/store.hpp"

namespace rmgr {

class Eraser {
public:
    explicit Eraser(Store& store) : store_(&store) {}

    // Within a batch, as its last write.
    void erase_due(WallTime now, bool stopping);
    // After that batch has been stored and answered.
    void clear_log(WallTime now);
    // When the broker must next run a batch. Not set if nothing is left to erase.
    [[nodiscard]] std::optional<WallTime> next() const { return next_; }

private:
    Store* store_;
    WallTime resting_until_;
    std::optional<WallTime> next_;
    bool may_clear_log_ = false;
};

}  // namespace rmgr
