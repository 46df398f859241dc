// HTTP/1.1 requests, as http-parser reads them, and the ways to refuse one.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

struct http_parser;  // NOLINT(readability-identifier-naming): the library's

namespace rmgr::web {

constexpr Bytes largest_head = 16 * kib;
constexpr Bytes largest_body = 4 * mib;

// An error with a status of its own, where its kind would suggest another.
class HttpError : public Error {
public:
    HttpError(int status, const Error& error, std::string headers = {})
        : Error(error), status_(status), headers_(std::move(headers)) {}

    [[nodiscard]] int status() const { return status_; }
    [[nodiscard]] const std::string& headers() const { return headers_; }

private:
    int status_;
    std::string headers_;  // whole lines
};

int status_for(ErrorKind kind);
std::string_view phrase_for(int status);

struct HttpRequest {
    std::string method;
    std::vector<std::string> path;  // its decoded segments
    std::vector<std::pair<std::string, std::string>> query;
    // By their names in lower case. The values of one that is repeated are joined with commas.
    std::map<std::string, std::string, std::less<>> headers;
    std::string body;
    bool keep_alive = false;
    bool takes_chunks = false;  // it is not HTTP/1.0

    [[nodiscard]] std::optional<std::string> header(std::string_view name) const;
};

// Reads one request. It stops after the head, so that no stranger's body is kept.
class RequestParser {
public:
    enum class Reached : std::uint8_t { nothing, head, end };

    RequestParser();
    RequestParser(const RequestParser&) = delete;
    RequestParser& operator=(const RequestParser&) = delete;
    ~RequestParser();

    // Takes from `bytes` as far as the next stop. Throws, after which it is useless.
    Reached read(std::string& bytes);
    [[nodiscard]] HttpRequest& request() { return request_; }
    [[nodiscard]] bool has_begun() const { return !target_.empty(); }

private:
    struct Callbacks;
    void keep_header();
    void finish_head();

    std::unique_ptr<http_parser> parser_;
    HttpRequest request_;
    std::string target_;
    std::string name_;
    std::optional<std::string> value_;
    Reached reached_ = Reached::nothing;
};

}  // namespace rmgr::web
