// Copies between two sockets, each way, until one has closed and all that it said is passed on.
#pragma once

#include <array>

#include "cmd/io/loop.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class Splice {
public:
    // `ended` may destroy it.
    Splice(Loop& loop, UniqueFd one, UniqueFd other, Callback ended);

private:
    struct Side {
        UniqueFd socket;
        std::optional<FdWatcher> watcher;
        std::string unwritten;  // to it
        bool closed = false;
    };

    static void move(Side& from, Side& to);
    void pump();

    std::array<Side, 2> sides_;
    Callback ended_;
};

}  // namespace rmgr
