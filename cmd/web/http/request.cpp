#include "cmd/web/http/request.hpp"

#include <fmt/core.h>
#include <http_parser.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include "core/base/text.hpp"

namespace rmgr::web {
namespace {

Error malformed(std::string_view cause) {
    return {ErrorKind::protocol, fmt::format("the request is not HTTP/1.1: {}", cause),
            "this port speaks plain HTTP, without TLS"};
}

HttpError too_large(int status, std::string_view part, Bytes most, const char* hint) {
    return {status,
            {ErrorKind::protocol,
             fmt::format("the request's {} is larger than {}", part, format_size(most)), hint}};
}

HttpError body_too_large() {
    return too_large(413, "body", largest_body, "send its jobs in several requests");
}

std::string unescaped(std::string_view text) {
    std::string bytes;
    for (std::size_t percent = 0; (percent = text.find('%')) != std::string_view::npos;) {
        const std::string_view digits = text.substr(percent + 1, 2);
        unsigned char byte = 0;
        const char* end = std::to_address(digits.end());
        if (digits.size() != 2 ||
            std::from_chars(std::to_address(digits.begin()), end, byte, 16).ptr != end) {
            throw Error{
                ErrorKind::usage,
                fmt::format("the URL has the escape {}", in_quotes(text.substr(percent, 3))),
                "write a per cent sign as %25"};
        }
        (bytes += text.substr(0, percent)) += static_cast<char>(byte);
        text.remove_prefix(percent + 3);
    }
    return bytes += text;
}

void read_target(std::string_view target, HttpRequest& request) {
    http_parser_url url{};
    if (!target.starts_with('/') ||
        http_parser_parse_url(target.data(), target.size(), 0, &url) != 0)
        throw Error{ErrorKind::protocol, in_quotes(target) + " is not a path", "start it with /"};
    const auto part = [&](http_parser_url_fields field) {
        return target.substr(url.field_data[field].off, url.field_data[field].len);
    };
    for (const std::string_view segment : split(part(UF_PATH).substr(1), '/'))
        request.path.push_back(unescaped(segment));
    std::string query{part(UF_QUERY)};
    std::ranges::replace(query, '+', ' ');
    for (const std::string_view pair : split(query, '&')) {
        if (pair.empty()) continue;
        const std::size_t equals = std::min(pair.find('='), pair.size());
        request.query.emplace_back(unescaped(pair.substr(0, equals)),
                                   unescaped(pair.substr(std::min(equals + 1, pair.size()))));
    }
}

}  // namespace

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

std::string_view phrase_for(int status) {
    return http_status_str(static_cast<http_status>(status));
}

std::optional<std::string> HttpRequest::header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::nullopt : std::optional{found->second};
}

// They are called from C, so they only gather.
struct RequestParser::Callbacks {
    static RequestParser& of(http_parser* parser) {
        return *static_cast<RequestParser*>(parser->data);
    }
    static int target(http_parser* parser, const char* at, std::size_t size) {
        of(parser).target_.append(at, size);
        return 0;
    }
    static int name(http_parser* parser, const char* at, std::size_t size) {
        of(parser).keep_header();
        of(parser).name_.append(at, size);
        return 0;
    }
    static int value(http_parser* parser, const char* at, std::size_t size) {
        std::optional<std::string>& value = of(parser).value_;
        (value ? *value : value.emplace()).append(at, size);
        return 0;
    }
    static int body(http_parser* parser, const char* at, std::size_t size) {
        of(parser).request_.body.append(at, size);
        return 0;
    }
    template <Reached Stop>
    static int stop(http_parser* parser) {
        of(parser).reached_ = Stop;
        http_parser_pause(parser, 1);
        return 0;
    }
};

RequestParser::RequestParser() : parser_(std::make_unique<http_parser>()) {
    http_parser_set_max_header_size(largest_head);
    http_parser_init(parser_.get(), HTTP_REQUEST);
    parser_->data = this;
}

RequestParser::~RequestParser() = default;

RequestParser::Reached RequestParser::read(std::string& bytes) {
    static constexpr http_parser_settings settings{
        .on_url = Callbacks::target,
        .on_header_field = Callbacks::name,
        .on_header_value = Callbacks::value,
        .on_headers_complete = Callbacks::stop<Reached::head>,
        .on_body = Callbacks::body,
        .on_message_complete = Callbacks::stop<Reached::end>};
    if (bytes.empty()) return Reached::nothing;
    http_parser_pause(parser_.get(), 0);
    bytes.erase(0, http_parser_execute(parser_.get(), &settings, bytes.data(), bytes.size()));
    const auto problem = HTTP_PARSER_ERRNO(parser_);
    if (problem == HPE_HEADER_OVERFLOW)
        throw too_large(431, "head", largest_head, "shorten its URL or its headers");
    if (problem != HPE_OK && problem != HPE_PAUSED)
        throw malformed(http_errno_description(problem));
    if (std::ssize(request_.body) > largest_body) throw body_too_large();
    if (reached_ == Reached::head) finish_head();
    return std::exchange(reached_, Reached::nothing);
}

// Trailers come after the head was judged, so they are passed over.
void RequestParser::keep_header() {
    if (!value_) return;
    if (request_.method.empty()) {
        const auto [header, is_new] = request_.headers.try_emplace(lower_case(name_));
        (header->second += is_new ? "" : ", ") += trim(*value_);
    }
    name_.clear();
    value_.reset();
}

void RequestParser::finish_head() {
    keep_header();
    if (parser_->http_major != 1) throw malformed("it is of another version");
    request_.method = http_method_str(static_cast<http_method>(parser_->method));
    request_.takes_chunks = parser_->http_minor > 0;
    request_.keep_alive = request_.takes_chunks && http_should_keep_alive(parser_.get()) != 0;
    if (parser_->content_length != ULLONG_MAX &&
        std::cmp_greater(parser_->content_length, largest_body))
        throw body_too_large();
    read_target(target_, request_);
}

}  // namespace rmgr::web
