// Feeds Beast's parser, and turns its results into an HttpRequest or into an error for the client.
#include "cmd/web/http/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "cmd/web/http/response.hpp"
#include "core/base/text.hpp"

namespace rmgr::web {
namespace {

namespace http = boost::beast::http;

Error malformed(std::string_view cause) {
    return {ErrorKind::protocol, fmt::format("the request is not valid HTTP/1.1: {}", cause),
            "send plain HTTP, without TLS"};
}

HttpError too_large(int status, std::string_view part, Bytes limit, const char* hint) {
    return {status,
            {ErrorKind::protocol,
             fmt::format("the request's {} is larger than {}", part, format_size(limit)), hint}};
}

HttpError head_too_large() {
    return too_large(431, "head", max_head_size, "shorten its URL or its headers");
}

std::string_view std_view(boost::beast::string_view text) {
    return {text.data(), text.size()};
}

std::string unescaped(std::string_view text) {
    std::string bytes;
    for (std::size_t percent = 0; (percent = text.find('%')) != std::string_view::npos;) {
        const std::string_view digits = text.substr(percent + 1, 2);
        unsigned char byte = 0;
        const char* end = std::to_address(digits.end());
        if (digits.size() != 2 ||
            std::from_chars(std::to_address(digits.begin()), end, byte, 16).ptr != end) {
            throw Error{ErrorKind::usage,
                        fmt::format("the URL has the invalid escape {}",
                                    in_quotes(text.substr(percent, 3))),
                        "write a percent sign as %25"};
        }
        (bytes += text.substr(0, percent)) += static_cast<char>(byte);
        text.remove_prefix(percent + 3);
    }
    return bytes += text;
}

void read_target(std::string_view target, HttpRequest& request) {
    if (!target.starts_with('/'))
        throw Error{ErrorKind::protocol, in_quotes(target) + " is not a path", "start it with /"};
    target = target.substr(0, target.find('#'));
    const std::string_view path = target.substr(0, target.find('?'));
    for (const std::string_view segment : split(path.substr(1), '/'))
        request.path.push_back(unescaped(segment));
    std::string query{target.substr(std::min(path.size() + 1, target.size()))};
    std::ranges::replace(query, '+', ' ');
    for (const std::string_view pair : split(query, '&')) {
        if (pair.empty()) continue;
        const std::size_t equals = std::min(pair.find('='), pair.size());
        request.query.emplace_back(unescaped(pair.substr(0, equals)),
                                   unescaped(pair.substr(std::min(equals + 1, pair.size()))));
    }
}

}  // namespace

std::optional<std::string> HttpRequest::header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::nullopt : std::optional{found->second};
}

struct RequestParser::BeastParser : http::request_parser<http::string_body> {};

RequestParser::RequestParser() : parser_(std::make_unique<BeastParser>()) {
    parser_->header_limit(max_head_size);
    parser_->body_limit(max_body_size);
}

RequestParser::~RequestParser() = default;

bool RequestParser::has_begun() const {
    return parser_->got_some();
}

RequestParser::Progress RequestParser::read(std::string_view& bytes) {
    // RFC 9112 asks a server to ignore an empty line before a request.
    if (!has_begun()) bytes.remove_prefix(std::min(bytes.find_first_not_of("\r\n"), bytes.size()));
    if (!parser_->is_header_done()) {
        // Beast's own limit does not count the lines that earlier calls have parsed.
        head_size_ += put(bytes);
        if (std::cmp_greater(head_size_, max_head_size)) throw head_too_large();
        if (!parser_->is_header_done()) return Progress::needs_input;
        finish_head();
        return Progress::head_done;
    }
    while (!parser_->is_done()) {
        if (put(bytes) == 0) return Progress::needs_input;
    }
    request_.body = std::move(parser_->get().body());
    return Progress::request_done;
}

std::size_t RequestParser::put(std::string_view& bytes) {
    if (bytes.empty()) return 0;
    boost::beast::error_code error;
    const std::size_t count =
        parser_->put(boost::asio::const_buffer{bytes.data(), bytes.size()}, error);
    if (error == http::error::header_limit) throw head_too_large();
    if (error == http::error::body_limit)
        throw too_large(413, "body", max_body_size, "send its jobs in several requests");
    if (error && error != http::error::need_more) throw malformed(error.message());
    bytes.remove_prefix(count);
    return count;
}

// The headers are copied now, so that trailers cannot change a request that has been admitted.
void RequestParser::finish_head() {
    const auto& head = parser_->get();
    for (const auto& field : head) {
        const auto [header, is_new] =
            request_.headers.try_emplace(lower_case(std_view(field.name_string())));
        (header->second += is_new ? "" : ", ") += std_view(field.value());
    }
    // Beast would take the body of such a request for the next request.
    if (request_.header("transfer-encoding") && !parser_->chunked())
        throw malformed("its Transfer-Encoding is not chunked");
    request_.method = std_view(head.method_string());
    request_.accepts_chunks = head.version() > 10;
    request_.keep_alive = request_.accepts_chunks && parser_->keep_alive();
    read_target(std_view(head.target()), request_);
}

}  // namespace rmgr::web
