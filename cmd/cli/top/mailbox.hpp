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
        if (!bell_) throw system_failure("cannot make an eventfd");
    }

    [[nodiscard]] int fd() const { return bell_.get(); }

    void post(const auto& change) {
        const std::scoped_lock lock{mutex_};
        change(state_);
        ::eventfd_write(fd(), 1);
    }

    // Returns the state, in which `clear` then resets what is to be seen only once.
    State take(const auto& clear) {
        const std::scoped_lock lock{mutex_};
        eventfd_t rings = 0;
        ::eventfd_read(fd(), &rings);
        State taken = state_;
        clear(state_);
        return taken;
    }

private:
    std::mutex mutex_;
    State state_;
    UniqueFd bell_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace rmgr::cli::top
