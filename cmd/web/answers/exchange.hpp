// Asks the broker on a client's behalf, over a connection of its own, so that one client's pace is
// no other's. If the broker is replaced meanwhile, it asks the next.
#pragma once

#include <optional>
#include <string>

#include "cmd/io/buffered_socket.hpp"
#include "cmd/web/answers/backend.hpp"
#include "cmd/web/http/connection.hpp"
#include "cmd/web/routes.hpp"

namespace rmgr::web {

class Exchange : public Work {
public:
    void resume() override;

protected:
    Exchange(Backend& backend, Connection& client, Call call);

    // After the last result of the one before.
    void ask(Call call);
    // What a later broker would be asked.
    [[nodiscard]] Call& call() { return call_; }
    [[nodiscard]] Connection& client() const { return *client_; }

private:
    // Both may throw what the client is to be told.
    virtual void on_result(JsonValue result, bool more) = 0;
    virtual void on_error(const Error& error) { client_->fail(error); }

    void guarded(void (Exchange::*step)());
    void connect();
    void advance();
    void take(std::string_view line);
    void hang_up();
    void lose_broker();
    void give_up();

    Backend* backend_;
    Connection* client_;
    Call call_;
    std::optional<BufferedSocket> socket_;
    std::optional<FdWatcher> watcher_;
    Timer next_try_;
    Timer patience_;
};

}  // namespace rmgr::web
