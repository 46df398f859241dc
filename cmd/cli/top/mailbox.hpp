// State that two threads share. Its owner sleeps on `fd` until the other one changes it.
#pragma once

#include <sys/eventfd.h>

#include <mutex>

#include "exec/system/system.hpp"

namespace rmgr::cli::top {

template <class State>
class Mailbox {
public:
    Mailbox() {
        if (!event_fd_) throw system_failure("cannot make an eventfd");
    }

    [[nodiscard]] int fd() const { return event_fd_.get(); }

    void post(const auto& change) {
        const std::scoped_lock lock{mutex_};
        change(state_);
        ::eventfd_write(fd(), 1);
    }

    // Returns a copy of the state. `clear` then resets the parts that must be seen only once.
    State take(const auto& clear) {
        const std::scoped_lock lock{mutex_};
        eventfd_t count = 0;
        ::eventfd_read(fd(), &count);
        State taken = state_;
        clear(state_);
        return taken;
    }

private:
    std::mutex mutex_;
    State state_;
    UniqueFd event_fd_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace rmgr::cli::top
