// HTTP/1.1 requests, and their parser.
//
// Boost.Beast reads and writes the protocol, because it needs no shared library. Loading
// libmicrohttpd makes every command start 3 times slower, and loading cpp-httplib 5 times.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/units.hpp"

namespace rmgr::web {

constexpr Bytes max_head_size = 16 * kib;
constexpr Bytes max_body_size = 4 * mib;

struct HttpRequest {
    std::string method;
    std::vector<std::string> path;  // These are the segments, with their escapes decoded.
    std::vector<std::pair<std::string, std::string>> query;
    // Names are in lower case. The values of a repeated header are joined with commas.
    std::map<std::string, std::string, std::less<>> headers;
    std::string body;
    bool keep_alive = false;
    bool accepts_chunks = false;  // HTTP/1.0 has no chunked encoding.

    [[nodiscard]] std::optional<std::string> header(std::string_view name) const;
};

// Parses one request. It pauses after the head, so that a client without the token can be refused
// before any of its body is stored.
class RequestParser {
public:
    enum class Progress : std::uint8_t { needs_input, head_done, request_done };

    RequestParser();
    RequestParser(const RequestParser&) = delete;
    RequestParser& operator=(const RequestParser&) = delete;
    ~RequestParser();

    // Removes what it has parsed from the front of `bytes`. It must not be called again after it
    // has thrown, or has returned `request_done`.
    Progress read(std::string_view& bytes);
    [[nodiscard]] const HttpRequest& request() const { return request_; }
    [[nodiscard]] bool has_begun() const;

private:
    struct BeastParser;

    std::size_t put(std::string_view& bytes);
    void finish_head();

    std::unique_ptr<BeastParser> parser_;
    HttpRequest request_;
    std::size_t head_size_ = 0;
};

}  // namespace rmgr::web
