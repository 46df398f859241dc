// The stages of an HTTP connection, and its timeouts.
#include "cmd/web/http/connection.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <utility>

#include "cmd/io/network.hpp"

namespace rmgr::web {
namespace {

// This limits both our buffer for a client and the kernel's.
constexpr int send_window = 256 * kib;

}  // namespace

Connection::Connection(Loop& loop, UniqueFd socket, const Handlers& handlers, Duration timeout)
    : handlers_(&handlers),
      timeout_(timeout),
      socket_(std::move(socket)),
      watcher_(loop, socket_.fd(), [this] { advance(); }),
      next_turn_(loop, [this] { advance(); }),
      deadline_(loop, [this] { on_timeout(); }) {
    set_no_delay(socket_.fd());
    ::setsockopt(socket_.fd(), SOL_SOCKET, SO_SNDBUF, &send_window, sizeof send_window);
    deadline_.start(timeout_);
}

void Connection::queue_head(ResponseHead head) {
    closing_ = closing_ || !parser_->request().keep_alive;
    head.keep_alive = !closing_;
    socket_.queue(encode_head(head));
    deadline_.start(timeout_);
    next_turn_.start({});
}

void Connection::send(std::string_view type, std::string_view body, int status, Headers headers) {
    if (has_begun()) return;
    // The unread rest of a request would be mistaken for the next request.
    closing_ = stage_ < Stage::working || parser_->request().method == "HEAD";
    queue_head({status, type, std::move(headers), body.size()});
    if (parser_->request().method != "HEAD") socket_.queue(body);
    stage_ = Stage::answered;
}

void Connection::begin(std::string_view type) {
    if (has_begun()) return;
    queue_head({.content_type = type, .chunked = parser_->request().accepts_chunks});
    stage_ = Stage::streaming;
}

void Connection::write(std::string_view bytes) {
    if (stage_ != Stage::streaming || bytes.empty()) return;
    socket_.queue(parser_->request().accepts_chunks ? encode_chunk(bytes) : bytes);
    next_turn_.start({});
}

void Connection::end() {
    if (stage_ != Stage::streaming) return;
    if (parser_->request().accepts_chunks) socket_.queue(encode_chunk({}));
    stage_ = Stage::answered;
    next_turn_.start({});
}

void Connection::fail(const Error& error) {
    if (stage_ == Stage::streaming) {
        closing_ = true;
        stage_ = Stage::answered;
        next_turn_.start({});
        return;
    }
    const auto* http = dynamic_cast<const HttpError*>(&error);
    send(json_type, error_json(error) + '\n', http ? http->status() : status_for(error.kind()),
         http ? http->headers() : Headers{});
}

void Connection::attempt(const Callback& step) {
    try {
        step();
    } catch (const Error& error) {
        fail(error);
    } catch (const std::exception& failure) {
        fail({ErrorKind::system, fmt::format("internal error: {}", failure.what()),
              "please report it"});
    }
}

bool Connection::is_congested() const {
    return socket_.unsent() >= send_window;
}

void Connection::readmit() {
    if (!is_idle()) attempt([this] { handlers_->admit(parser_->request()); });
}

bool Connection::may_read() const {
    return socket_.input().size() < BufferedSocket::read_size;
}

void Connection::read_request() {
    using enum RequestParser::Progress;
    const HttpRequest& request = parser_->request();
    const auto parse = [this] {
        std::string_view rest = socket_.input();
        const auto progress = parser_->read(rest);
        socket_.consume(socket_.input().size() - rest.size());
        return progress;
    };
    if (stage_ == Stage::head) {
        if (parse() == needs_input) return;
        has_token_ = handlers_->admit(request);
        stage_ = Stage::body;
        if (request.accepts_chunks && request.header("expect") == "100-continue")
            socket_.queue("HTTP/1.1 100 Continue\r\n\r\n");
    }
    if (parse() == needs_input) return;
    stage_ = Stage::working;
    deadline_.stop();
    work_ = handlers_->answer(request, *this);
}

// Closing a socket with unread input resets the connection, and the client could lose its response.
// So a connection lingers, and discards its input, until the client closes it.
void Connection::finish_response() {
    work_.reset();
    if (socket_.unsent() > 0) return;
    parser_.emplace();
    has_token_ = false;
    deadline_.start(timeout_);
    stage_ = closing_ ? Stage::lingering : Stage::head;
    if (closing_) ::shutdown(socket_.fd(), SHUT_WR);
    if (!closing_ && !socket_.input().empty()) next_turn_.start({});
}

void Connection::advance() {
    if (stage_ == Stage::lingering) socket_.consume(socket_.input().size());
    const bool is_open = !may_read() || socket_.fill();
    if (stage_ < Stage::working) attempt([this] { read_request(); });
    const bool was_congested = is_congested();
    if (socket_.flush() > 0) deadline_.stop();
    if (socket_.is_broken() || !is_open) {
        handlers_->closed(*this);
        return;
    }
    if (stage_ == Stage::answered) finish_response();
    if (work_ && was_congested && !is_congested()) attempt([this] { work_->resume(); });
    // A whole request must arrive within the timeout, but a response only has to keep moving.
    if ((stage_ < Stage::working || socket_.unsent() > 0) && !deadline_.running())
        deadline_.start(timeout_);
    watcher_.watch(may_read() || stage_ == Stage::lingering, socket_.unsent() > 0);
}

void Connection::on_timeout() {
    if (stage_ >= Stage::working || !parser_->has_begun()) {
        handlers_->closed(*this);
        return;
    }
    fail(HttpError{
        408,
        {ErrorKind::timeout, "the request did not arrive within " + format_duration(timeout_),
         "send it faster, or raise 'rmgr web --timeout'"}});
}

}  // namespace rmgr::web
