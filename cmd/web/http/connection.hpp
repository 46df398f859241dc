// One HTTP connection, which handles its requests one after another. It never blocks, buffers a
// limited number of bytes in each direction, and drops a client that stalls.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "cmd/io/buffered_socket.hpp"
#include "cmd/io/loop.hpp"
#include "cmd/web/http/request.hpp"
#include "cmd/web/http/response.hpp"

namespace rmgr::web {

// Produces a response that takes time. It is destroyed once that is complete or the client is gone.
class Work {
public:
    Work() = default;
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    virtual ~Work() = default;

    // This is called when the connection is no longer congested.
    virtual void resume() = 0;
};

class Connection {
public:
    // An error that `admit` or `answer` throws is sent to the client.
    struct Handlers {
        // This sees the request before its body, and returns whether the request has the token.
        std::function<bool(const HttpRequest&)> admit;
        std::function<std::unique_ptr<Work>(const HttpRequest&, Connection&)> answer;
        // This must destroy the connection.
        std::function<void(const Connection&)> closed;
    };

    Connection(Loop& loop, UniqueFd socket, const Handlers& handlers, Duration timeout);

    // A response is either sent whole, or begun, written and ended. None of these calls destroys
    // the caller, and they do nothing once the response is complete.
    void send(std::string_view type, std::string_view body, int status = 200, Headers headers = {});
    void begin(std::string_view type);
    void write(std::string_view bytes);
    void end();
    // A response that has begun is cut off instead, which a client of HTTP/1.1 can detect.
    void fail(const Error& error);

    // Runs `step`, and passes what it throws to `fail`.
    void attempt(const Callback& step);
    [[nodiscard]] bool has_begun() const { return stage_ > Stage::working; }
    // While this is true, nothing more should be written until `resume` is called.
    [[nodiscard]] bool is_congested() const;
    // A connection that serves no request with the token may be closed to make room for another.
    [[nodiscard]] bool is_idle() const { return !has_token_; }
    // Fails the current request if it would no longer be admitted.
    void readmit();

private:
    enum class Stage : std::uint8_t { head, body, working, streaming, answered, lingering };

    void advance();
    [[nodiscard]] bool may_read() const;
    void read_request();
    void queue_head(ResponseHead head);
    void finish_response();
    void on_timeout();

    const Handlers* handlers_;
    Duration timeout_;
    BufferedSocket socket_;
    FdWatcher watcher_;
    Timer next_turn_;
    Timer deadline_;
    Stage stage_ = Stage::head;
    std::optional<RequestParser> parser_{std::in_place};
    bool has_token_ = false;
    bool closing_ = false;
    std::unique_ptr<Work> work_;
};

}  // namespace rmgr::web
