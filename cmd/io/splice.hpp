// Copies bytes both ways between two sockets, until one has closed and all its bytes are delivered.
#pragma once

#include "cmd/io/buffered_socket.hpp"
#include "cmd/io/loop.hpp"

namespace rmgr {

class Splice {
public:
    // The callback `ended` may destroy the splice.
    Splice(Loop& loop, UniqueFd one, UniqueFd other, Callback ended);

private:
    void pump();

    BufferedSocket one_;
    BufferedSocket other_;
    FdWatcher one_watcher_;
    FdWatcher other_watcher_;
    Callback ended_;
};

}  // namespace rmgr
