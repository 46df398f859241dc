// Encodes and decodes the JSON of numbers, text, times and base64.
#include "cmd/io/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool is_plain(char byte) {
    return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\';
}

void append_number(std::string& out, auto value, auto... format) {
    std::array<char, 64> digits{};
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value, format...).ptr);
}

}  // namespace

void JsonWriter::separate() {
    if (out_->back() != '{' && out_->back() != '[') *out_ += ',';
}

void JsonWriter::write_key(std::string_view key) {
    separate();
    *out_ += '"';
    *out_ += key;
    *out_ += "\":";
}

void JsonWriter::write_integer(std::int64_t value) {
    append_number(*out_, value);
}

void JsonWriter::write(double value) {
    if (!std::isfinite(value)) {
        *out_ += "null";
        return;
    }
    // Without an exponent, usage that has decayed for months would take hundreds of digits.
    const double size = std::abs(value);
    const bool is_short = size == 0 || (size >= 1e-9 && size < 1e21);
    append_number(*out_, value,
                  is_short ? std::chars_format::fixed : std::chars_format::scientific);
}

void JsonWriter::write(std::string_view text) {
    *out_ += '"';
    for (;;) {
        const auto plain = static_cast<std::size_t>(
            std::ranges::find_if_not(text, [](char byte) { return is_plain(byte); }) -
            text.begin());
        *out_ += text.substr(0, plain);
        text.remove_prefix(plain);
        if (text.empty()) break;

        const std::size_t length = utf8_length(text);
        const auto last = static_cast<unsigned char>(text[length > 0 ? length - 1 : 0]);
        if (length == 0) {
            lossy_ = true;
            *out_ += "\\ufffd";
        } else if (last == '"' || last == '\\' || last == '\n') {
            *out_ += {'\\', last == '\n' ? 'n' : text[0]};
        } else if (length == 1 || (text[0] == '\xc2' && last < 0xa0)) {
            // JSON allows DEL and the C1 controls, but a terminal would act on them.
            *out_ += fmt::format("\\u{:04x}", last);
        } else {
            *out_ += text.substr(0, length);
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    *out_ += '"';
}

void JsonWriter::write(const std::map<std::string, std::int64_t>& counts) {
    *out_ += '{';
    for (const auto& [name, count] : counts) {
        separate();
        write(name);
        *out_ += ':';
        write(count);
    }
    *out_ += '}';
}

std::string JsonWriter::base64_of(const std::string& text) {
    std::string encoded;
    unsigned bits = 0;
    unsigned count = 0;
    for (const char byte : text) {
        bits = (bits << 8U) | static_cast<unsigned char>(byte);
        for (count += 8; count >= 6; count -= 6)
            encoded += base64_digits[(bits >> (count - 6)) & 63U];
    }
    if (count > 0) encoded += base64_digits[(bits << (6 - count)) & 63U];
    encoded.append((4 - encoded.size() % 4) % 4, '=');
    return encoded;
}

std::optional<std::string> JsonWriter::base64_of(const std::optional<std::string>& text) {
    return text ? std::optional{base64_of(*text)} : std::nullopt;
}

std::vector<std::string> JsonWriter::base64_of(const std::vector<std::string>& texts) {
    std::vector<std::string> encoded;
    encoded.reserve(texts.size());
    for (const std::string& text : texts) encoded.push_back(base64_of(text));
    return encoded;
}

JsonReader::JsonReader(JsonValue object) : object_(object) {
    if (!object.is_object()) throw object.mismatch("an object");
}

void JsonReader::read(JsonValue json, Duration& value) {
    const double microseconds = json.number() * 1e6;
    // The bound is far above any time limit or CPU time, and low enough that sums do not overflow.
    if (microseconds < 0 || microseconds > 1e18) throw json.mismatch("a duration in seconds");
    value = Duration{std::llround(microseconds)};
}

void JsonReader::read(JsonValue json, WallTime& value) {
    const auto time = parse_utc(json.text());
    if (!time) throw json.mismatch("a time like 2026-01-31T14:00:00.120Z");
    value = *time;
}

void JsonReader::read(JsonValue json, RangeSet& set) {
    auto parsed = RangeSet::from_text(json.text());
    if (!parsed) throw json.mismatch("a list like 1-5,9");
    set = std::move(*parsed);
}

void JsonReader::read(JsonValue json, std::map<std::string, std::int64_t>& counts) {
    counts.clear();
    for (const JsonValue member : json.members())
        counts[std::string{member.key()}] = member.integer();
}

void JsonReader::decode_base64(std::string& text) {
    std::string decoded;
    unsigned bits = 0;
    unsigned count = 0;
    for (const char digit : std::string_view{text}.substr(0, text.find_last_not_of('=') + 1)) {
        const std::size_t value = base64_digits.find(digit);
        if (value == std::string_view::npos) {
            throw Error{ErrorKind::protocol, fmt::format("{} is not base64", in_quotes(text))};
        }
        bits = (bits << 6U) | static_cast<unsigned>(value);
        count += 6;
        if (count >= 8) {
            count -= 8;
            decoded += static_cast<char>(bits >> count);
        }
    }
    text = std::move(decoded);
}

void JsonReader::decode_base64(std::optional<std::string>& text) {
    if (text) decode_base64(*text);
}

void JsonReader::decode_base64(std::vector<std::string>& texts) {
    for (std::string& text : texts) decode_base64(text);
}

}  // namespace rmgr
