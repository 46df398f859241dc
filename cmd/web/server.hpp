// The HTTP server accepts connections, and limits their number.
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
    Duration timeout_;
    Connection::Handlers handlers_;
    std::list<Connection> connections_;  // The oldest comes first.
    FdWatcher watcher_;
    Timer accept_again_;
    Timer readmission_;
};

}  // namespace rmgr::web
