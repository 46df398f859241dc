// Encodes responses with Beast, and maps our errors to HTTP.
#include "cmd/web/http/response.hpp"

#include <fmt/core.h>

#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>

#include "cmd/io/json.hpp"

namespace rmgr::web {

int status_for(ErrorKind kind) {
    switch (kind) {
        case ErrorKind::usage:
        case ErrorKind::protocol: return 400;
        case ErrorKind::not_found: return 404;
        case ErrorKind::refused: return 409;
        case ErrorKind::unreachable:
        case ErrorKind::storage: return 503;
        case ErrorKind::timeout: return 504;
        default: return 500;
    }
}

std::string error_json(const Error& error) {
    const auto hint = error.hint().empty() ? std::nullopt : std::optional{error.hint()};
    return fmt::format(R"({{"error":{{"code":"{}","message":{},"hint":{}}}}})",
                       name_of(error.kind()), to_json(std::string{error.what()}), to_json(hint));
}

std::string encode_head(const ResponseHead& head) {
    using boost::beast::http::fields;
    boost::beast::http::response<boost::beast::http::empty_body> response;
    response.set("Content-Type", std::string{head.content_type});
    for (const auto& [name, value] : head.headers) response.set(name, value);
    response.set("Cache-Control", "no-store");
    response.set("Content-Security-Policy",
                 "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                 "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                 "require-trusted-types-for 'script'; trusted-types 'none'");
    response.set("Cross-Origin-Opener-Policy", "same-origin");
    response.set("Cross-Origin-Resource-Policy", "same-origin");
    response.set("Referrer-Policy", "no-referrer");
    response.set("X-Content-Type-Options", "nosniff");
    if (head.content_length) response.content_length(*head.content_length);
    if (head.chunked) response.chunked(true);
    response.keep_alive(head.keep_alive);
    const fields::writer writer{response, response.version(), static_cast<unsigned>(head.status)};
    return boost::beast::buffers_to_string(writer.get());
}

std::string encode_chunk(std::string_view bytes) {
    return boost::beast::buffers_to_string(
        boost::beast::http::make_chunk(boost::asio::const_buffer{bytes.data(), bytes.size()}));
}

}  // namespace rmgr::web
