// The bytes of HTTP/1.1 responses, and the responses that stand for errors.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.hpp"

namespace rmgr::web {

constexpr std::string_view json_type = "application/json";

using Headers = std::vector<std::pair<std::string, std::string>>;

// An error that needs another status than its kind would give it.
class HttpError : public Error {
public:
    HttpError(int status, const Error& error, Headers headers = {})
        : Error(error), status_(status), headers_(std::move(headers)) {}

    [[nodiscard]] int status() const { return status_; }
    [[nodiscard]] const Headers& headers() const { return headers_; }

private:
    int status_;
    Headers headers_;
};

int status_for(ErrorKind kind);
std::string error_json(const Error& error);

struct ResponseHead {
    int status = 200;
    std::string_view content_type;
    Headers headers;
    std::optional<std::size_t> content_length;
    bool chunked = false;
    bool keep_alive = false;
};

// The result includes the security headers that every response carries.
std::string encode_head(const ResponseHead& head);
// An empty chunk ends the body.
std::string encode_chunk(std::string_view bytes);

}  // namespace rmgr::web
