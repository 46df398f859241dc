// Accepts connections, and keeps their number within bounds.
#pragma once

#include <list>

#include "cmd/web/http/connection.hpp"
#include "cmd/web/site.hpp"

namespace rmgr::web {

class Server {
public:
    Server(Loop& loop, UniqueFd listener, const Site& site, Duration timeout);

private:
    void accept();
    bool make_room();
    void readmit();

    Loop* loop_;
    UniqueFd listener_;
    Reception reception_;
    std::list<Connection> connections_;  // the oldest first
    FdWatcher watcher_;
    Timer accept_again_;
    Timer readmission_;
};

}  // namespace rmgr::web
