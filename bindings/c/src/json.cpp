#include "json.hpp"

#include <algorithm>

namespace librmgr {
namespace {

constexpr std::string_view exact_suffix = "_base64";
constexpr std::string_view digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string to_base64(std::string_view bytes) {
    std::string encoded;
    unsigned bits = 0;
    unsigned count = 0;
    for (const char byte : bytes) {
        bits = (bits << 8U) | static_cast<unsigned char>(byte);
        for (count += 8; count >= 6; count -= 6) encoded += digits[(bits >> (count - 6)) & 63U];
    }
    if (count > 0) encoded += digits[(bits << (6 - count)) & 63U];
    return encoded.append((4 - encoded.size() % 4) % 4, '=');
}

std::string from_base64(std::string_view encoded) {
    std::string bytes;
    unsigned bits = 0;
    unsigned count = 0;
    for (const char digit : encoded.substr(0, encoded.find('='))) {
        bits = (bits << 6U) | static_cast<unsigned>(digits.find(digit));
        count += 6;
        if (count < 8) continue;
        count -= 8;
        bytes += static_cast<char>(bits >> count);
    }
    return bytes;
}

// False if it is not UTF-8.
bool add_quoted(std::string& out, std::string_view text) {
    const auto is_plain = [](char byte) {
        return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    };
    if (std::ranges::all_of(text, is_plain)) {
        ((out += '"') += text) += '"';
        return true;
    }
    try {
        out += Json(text).dump();
        return true;
    } catch (const Json::type_error&) {
        return false;
    }
}

void add_member(std::string& out, std::string_view key, std::span<const std::string_view> texts,
                bool as_list) {
    const std::size_t start = out.size();
    const auto add = [&](std::string_view name, const auto& add_one) {
        out.resize(start);
        if (!add_quoted(out, name)) throw Failure{"usage", "an option's name is not UTF-8"};
        out += as_list ? ":[" : ":";
        for (const std::string_view text : texts) {
            if (!add_one(text)) return false;
            out += ',';
        }
        if (as_list) {
            close_with(out, ']');
            out += ',';
        }
        return true;
    };
    if (add(key, [&](std::string_view text) { return add_quoted(out, text); })) return;
    add(std::string{key} += exact_suffix,
        [&](std::string_view text) { return add_quoted(out, to_base64(text)); });
}

Json decoded(Json exact) {
    if (exact.is_string()) return from_base64(exact.get_ref<const std::string&>());
    if (exact.is_array()) std::ranges::transform(exact, exact.begin(), decoded);
    return exact;
}

void restore_bytes(Json& value) {
    if (!value.is_structured()) return;
    for (Json& inner : value) restore_bytes(inner);
    if (!value.is_object()) return;
    for (const auto& [key, plain] : value.items()) {
        const auto exact = value.find(key + std::string{exact_suffix});
        if (exact != value.end() && !exact->is_null()) plain = decoded(*exact);
    }
}

}  // namespace

void add_text(std::string& out, std::string_view key, std::string_view text) {
    add_member(out, key, {&text, 1}, false);
}

void add_list(std::string& out, std::string_view key, std::span<const std::string_view> texts) {
    add_member(out, key, texts, true);
}

void close_with(std::string& out, char bracket) {
    if (out.ends_with(',')) out.pop_back();
    out += bracket;
}

Json parse_reply(std::string_view line) {
    Json reply = Json::parse(line, nullptr, false);
    if (!reply.is_object()) throw Failure{"protocol", "the broker's reply is not a JSON object"};
    if (line.find(exact_suffix) != std::string_view::npos) restore_bytes(reply);
    return reply;
}

Json parse_request(const char* text) {
    // Writing and copying recurse, so depth is bounded, at what the broker accepts.
    const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
        if (depth > 32) throw Failure{"usage", "the request is nested more than 32 levels deep"};
        return true;
    };
    Json request = Json::parse(text != nullptr ? text : "", limit_depth, false);
    if (request.is_object()) return request;
    throw Failure{"usage", "the request is not a JSON object",
                  R"(write it in UTF-8, like {"op": "status"})"};
}

std::string line_of(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Failure failure_from(const Json& error) {
    const auto hint = error.find("hint");
    return {error.at("code"), error.at("message"),
            hint != error.end() && hint->is_string() ? hint->get<std::string>() : ""};
}

}  // namespace librmgr
