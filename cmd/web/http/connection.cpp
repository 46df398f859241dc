#include "cmd/web/http/connection.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>

#include "cmd/io/json.hpp"
#include "cmd/io/network.hpp"

namespace rmgr::web {
namespace {

constexpr std::size_t read_size = 64 * kib;
// Held for a client by us, and as much again by the kernel.
constexpr int window = 256 * kib;

constexpr std::string_view standing_headers =
    "Cache-Control: no-store\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n"
    "Cross-Origin-Opener-Policy: same-origin\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "X-Content-Type-Options: nosniff\r\n";

}  // namespace

std::string error_json(const Error& error) {
    const auto hint = error.hint().empty() ? std::nullopt : std::optional{error.hint()};
    return fmt::format(R"({{"error":{{"code":"{}","message":{},"hint":{}}}}})",
                       name_of(error.kind()), to_json(std::string{error.what()}), to_json(hint));
}

Connection::Connection(Loop& loop, UniqueFd socket, const Reception& reception)
    : reception_(&reception),
      socket_(std::move(socket)),
      watcher_(loop, socket_.get(), [this] { advance(); }),
      soon_(loop, [this] { advance(); }),
      stall_(loop, [this] { stalled(); }) {
    send_promptly(socket_.get());
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUF, &window, sizeof window);
    stall_.start(reception_->timeout);
}

void Connection::put_head(int status, std::string_view type, std::string_view headers) {
    closing_ = closing_ || !parser_->request().keep_alive;
    outgoing_ +=
        fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}{}\r\n", status, phrase_for(status),
                    type, headers, standing_headers, closing_ ? "Connection: close\r\n" : "");
    stall_.start(reception_->timeout);
    soon_.start({});
}

void Connection::send(std::string_view type, std::string_view body, int status,
                      std::string_view headers) {
    if (has_begun()) return;
    // What is left of a request that was not read whole would pass for the next.
    closing_ = stage_ < Stage::working || parser_->request().method == "HEAD";
    put_head(status, type, fmt::format("{}Content-Length: {}\r\n", headers, body.size()));
    if (parser_->request().method != "HEAD") outgoing_ += body;
    stage_ = Stage::answered;
}

void Connection::begin(std::string_view type) {
    if (has_begun()) return;
    put_head(200, type, parser_->request().takes_chunks ? "Transfer-Encoding: chunked\r\n" : "");
    stage_ = Stage::streaming;
}

void Connection::write(std::string_view bytes) {
    if (stage_ != Stage::streaming || bytes.empty()) return;
    if (parser_->request().takes_chunks) {
        outgoing_ += fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
    } else {
        outgoing_ += bytes;
    }
    soon_.start({});
}

void Connection::end() {
    if (stage_ != Stage::streaming) return;
    if (parser_->request().takes_chunks) outgoing_ += "0\r\n\r\n";
    stage_ = Stage::answered;
    soon_.start({});
}

void Connection::fail(const Error& error) {
    if (stage_ == Stage::streaming) {
        closing_ = true;
        stage_ = Stage::answered;
        soon_.start({});
        return;
    }
    const auto* own = dynamic_cast<const HttpError*>(&error);
    send(json_type, error_json(error) + '\n', own ? own->status() : status_for(error.kind()),
         own ? std::string_view{own->headers()} : "");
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
    return outgoing_.size() >= window;
}

void Connection::readmit() {
    if (!is_idle()) attempt([this] { reception_->admit(parser_->request()); });
}

// False once the client has gone.
bool Connection::receive() {
    if (incoming_.size() >= read_size) return true;
    std::array<char, read_size> buffer;  // NOLINT(*-member-init): filled by recv
    const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    if (stage_ != Stage::parting) incoming_.append(buffer.data(), static_cast<std::size_t>(count));
    return true;
}

bool Connection::transmit() {
    if (outgoing_.empty()) return true;
    const ssize_t count =
        ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0) return errno == EAGAIN;
    outgoing_.erase(0, static_cast<std::size_t>(count));
    stall_.stop();
    return true;
}

void Connection::read_request() {
    using enum RequestParser::Reached;
    const HttpRequest& request = parser_->request();
    for (auto reached = parser_->read(incoming_); reached != nothing;
         reached = parser_->read(incoming_)) {
        if (reached == RequestParser::Reached::end) {
            stage_ = Stage::working;
            stall_.stop();
            work_ = reception_->answer(request, *this);
            return;
        }
        has_token_ = reception_->admit(request);
        stage_ = Stage::body;
        if (request.takes_chunks && request.header("expect") == "100-continue")
            outgoing_ += "HTTP/1.1 100 Continue\r\n\r\n";
    }
}

// Closing with bytes unread would reset the connection, and the client might lose its answer.
void Connection::finish_answer() {
    work_.reset();
    if (!outgoing_.empty()) return;
    outgoing_.shrink_to_fit();
    parser_.emplace();
    has_token_ = false;
    stall_.start(reception_->timeout);
    stage_ = closing_ ? Stage::parting : Stage::head;
    if (closing_) {
        incoming_.clear();
        ::shutdown(socket_.get(), SHUT_WR);
    }
    if (!incoming_.empty()) soon_.start({});
}

void Connection::advance() {
    const bool is_open = receive();
    if (stage_ < Stage::working) attempt([this] { read_request(); });
    const bool was_congested = is_congested();
    if (!transmit() || !is_open) {
        reception_->forget(*this);
        return;
    }
    if (stage_ == Stage::answered) finish_answer();
    if (work_ && was_congested && !is_congested()) attempt([this] { work_->resume(); });
    // A request as a whole has one timeout, while an answer only has to keep moving.
    if ((stage_ < Stage::working || !outgoing_.empty()) && !stall_.running())
        stall_.start(reception_->timeout);
    watcher_.watch(incoming_.size() < read_size, !outgoing_.empty());
}

void Connection::stalled() {
    if (stage_ >= Stage::working || !parser_->has_begun()) {
        reception_->forget(*this);
        return;
    }
    fail(HttpError{408,
                   {ErrorKind::timeout,
                    "the request did not arrive within " + format_duration(reception_->timeout),
                    "'rmgr web --timeout' allows longer"}});
}

}  // namespace rmgr::web
