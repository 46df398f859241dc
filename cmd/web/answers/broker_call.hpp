// Runs one operation in the broker for an HTTP client. Each call has its own connection, so that a
// slow client delays no other. If the broker restarts, the call is sent again where that is safe.
#pragma once

#include <optional>
#include <string>

#include "cmd/io/buffered_socket.hpp"
#include "cmd/web/answers/backend.hpp"
#include "cmd/web/http/connection.hpp"
#include "cmd/web/routing/routes.hpp"

namespace rmgr::web {

class BrokerCall : public Work {
public:
    void resume() override;

protected:
    BrokerCall(Backend& backend, Connection& client, Call call);

    // Starts another call. The previous one must have had its last result.
    void ask(Call call);
    // This is the call that would be sent again after a broker restart.
    [[nodiscard]] Call& call() { return call_; }
    [[nodiscard]] Connection& client() const { return *client_; }

private:
    // An error that either of these throws is sent to the client.
    virtual void on_result(JsonValue result, bool more) = 0;
    virtual void on_error(const Error& error) { client_->fail(error); }

    void guarded(void (BrokerCall::*step)());
    void connect();
    void advance();
    void take(std::string_view line);
    void disconnect();
    void on_broker_lost();
    void time_out();

    Backend* backend_;
    Connection* client_;
    Call call_;
    std::optional<BufferedSocket> socket_;
    std::optional<FdWatcher> watcher_;
    Timer next_try_;
    Timer timeout_;
};

}  // namespace rmgr::web
