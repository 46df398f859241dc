// Disk space that is set aside, so that results, cancels and pruning can be stored when the disk is
// full. It is a file whose blocks are allocated and never written. An empty file has been released.
#pragma once

#include <cstdint>
#include <string>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class DiskReserve {
public:
    static constexpr Bytes size = mib;

    explicit DiskReserve(const Instance& instance);

    // This is true from `release` until there is room to allocate the reserve again.
    [[nodiscard]] bool is_released() const { return state_ == State::released; }
    // Tells whether `try_allocate` should be called again soon, even if nothing else happens.
    [[nodiscard]] bool needs_retry() const { return is_released() || state_ == State::deferred; }

    // Allocates the reserve if it is not held. This is cheap enough for every batch.
    void try_allocate();
    // Returns false if the reserve was not held.
    bool release();

private:
    enum class State : std::uint8_t { deferred, held, released, unavailable };

    [[nodiscard]] Bytes free_space() const;

    std::string folder_;
    std::string path_;
    std::string log_;
    State state_ = State::deferred;
    Clock::time_point next_try_;
};

}  // namespace rmgr
