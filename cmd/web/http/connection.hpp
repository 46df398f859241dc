// One client: its requests in turn, and the answer to each. It never blocks, keeps a bounded amount
// each way, and drops a client that stalls.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cmd/io/loop.hpp"
#include "cmd/web/http/request.hpp"
#include "exec/system/system.hpp"

namespace rmgr::web {

constexpr std::string_view json_type = "application/json";

std::string error_json(const Error& error);

// The making of an answer that takes a while. It is destroyed once that is whole or unwanted.
class Work {
public:
    Work() = default;
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    virtual ~Work() = default;

    // The connection is no longer congested.
    virtual void resume() = 0;
};

class Connection;

// The first two may throw what the client is to be told.
struct Reception {
    std::function<bool(const HttpRequest&)> admit;  // given the head alone; true: it has the token
    std::function<std::unique_ptr<Work>(const HttpRequest&, Connection&)> answer;
    std::function<void(const Connection&)> forget;  // destroys it
    Duration timeout{};
};

class Connection {
public:
    Connection(Loop& loop, UniqueFd socket, const Reception& reception);

    // An answer is either sent whole, or begun, written and ended. None of these destroys the Work
    // that calls it, and once the answer is whole they do nothing.
    void send(std::string_view type, std::string_view body, int status = 200,
              std::string_view headers = {});
    void begin(std::string_view type);
    void write(std::string_view bytes);
    void end();
    // An answer that has begun is cut short instead, which HTTP/1.1 lets the client notice.
    void fail(const Error& error);

    // Runs `step`, and fails with what it throws.
    void attempt(const Callback& step);
    [[nodiscard]] bool has_begun() const { return stage_ > Stage::working; }
    // Its Work should fetch no more until it is resumed.
    [[nodiscard]] bool is_congested() const;
    // It serves no request that showed the token, and so can make room for another connection.
    [[nodiscard]] bool is_idle() const { return !has_token_; }
    // Fails if the request that is being answered would no longer be admitted.
    void readmit();

private:
    enum class Stage : std::uint8_t { head, body, working, streaming, answered, parting };

    void advance();
    bool receive();
    bool transmit();
    void read_request();
    void finish_answer();
    void put_head(int status, std::string_view type, std::string_view headers);
    void stalled();

    const Reception* reception_;
    UniqueFd socket_;
    FdWatcher watcher_;
    Timer soon_;
    Timer stall_;
    Stage stage_ = Stage::head;
    std::optional<RequestParser> parser_{std::in_place};
    bool has_token_ = false;
    bool closing_ = false;
    std::string incoming_;
    std::string outgoing_;
    std::unique_ptr<Work> work_;
};

}  // namespace rmgr::web
