// Writes and reads JSON for every struct that has `fields`. Durations are seconds and times are ISO
// 8601. Text that is not UTF-8 shows U+FFFD, and a `*_base64` sibling carries its exact bytes.
//
// The writer is our own because it needs no tree: it writes a job in 0.7 microseconds, where
// building and dumping a nlohmann::json takes 4.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cmd/io/json_document.hpp"
#include "core/base/error.hpp"
#include "core/base/names.hpp"
#include "core/base/range_set.hpp"
#include "core/base/units.hpp"

namespace rmgr {

class JsonWriter {
public:
    enum class Nulls : std::uint8_t { write, omit };

    JsonWriter(std::string& out, Nulls nulls) : out_(&out), nulls_(nulls) {}

    // Writes one member of the current object.
    template <class Value>
    void operator()(std::string_view key, const Value& value) {
        if constexpr (requires { value.has_value(); }) {
            if (!value && nulls_ == Nulls::omit) return;
        }
        write_key(key);
        lossy_ = false;
        write(value);
        if constexpr (requires { base64_of(value); }) {
            if (!lossy_) return;
            write_key(std::string{key} + "_base64");
            write(base64_of(value));
        }
    }

    void write(bool value) { *out_ += value ? "true" : "false"; }
    void write(std::integral auto value) { write_integer(static_cast<std::int64_t>(value)); }
    void write(double value);
    void write(std::string_view text);
    void write(const std::string& text) { write(std::string_view{text}); }
    void write(Duration duration) { write(seconds_in(duration)); }
    void write(WallTime time) { write(format_utc(time)); }
    void write(const RangeSet& set) { write(set.text()); }
    void write(const std::map<std::string, std::int64_t>& counts);
    void write(NamedEnum auto value) { write(name_of(value)); }

    template <class Value>
    void write(const std::optional<Value>& value) {
        if (value) return write(*value);
        *out_ += "null";
    }

    template <class Value>
    void write(const std::vector<Value>& values) {
        *out_ += '[';
        for (const Value& value : values) {
            separate();
            write(value);
        }
        *out_ += ']';
    }

    template <HasFields Struct>
    void write(const std::map<std::string, Struct>& named) {
        *out_ += '{';
        for (const auto& [name, value] : named) (*this)(name, value);
        *out_ += '}';
    }

    template <HasFields Struct>
    void write(const Struct& value) {
        *out_ += '{';
        Struct::fields(value, *this);
        *out_ += '}';
    }

private:
    void separate();
    void write_key(std::string_view key);
    void write_integer(std::int64_t value);
    static std::string base64_of(const std::string& text);
    static std::optional<std::string> base64_of(const std::optional<std::string>& text);
    static std::vector<std::string> base64_of(const std::vector<std::string>& texts);
    static std::vector<std::string> base64_of(
        const std::optional<std::vector<std::string>>& texts) {
        return base64_of(texts.value());
    }

    std::string* out_;
    Nulls nulls_;
    bool lossy_ = false;
};

// Fills a struct from an object. A member that is missing or null leaves the default, and unknown
// members are ignored. A wrong type throws a protocol error that names the member.
class JsonReader {
public:
    explicit JsonReader(JsonValue object);

    template <class Value>
    void operator()(std::string_view key, Value& value) const {
        if (const auto member = object_.member(key)) read(*member, value);
        if constexpr (requires { decode_base64(value); }) {
            if (const auto exact = object_.member(key, "_base64")) {
                read(*exact, value);
                decode_base64(value);
            }
        }
    }

    static void read(JsonValue json, bool& value) { value = json.boolean(); }
    static void read(JsonValue json, double& value) { value = json.number(); }
    static void read(JsonValue json, std::string& value) { value = json.text(); }
    static void read(JsonValue json, Duration& value);
    static void read(JsonValue json, WallTime& value);
    static void read(JsonValue json, RangeSet& set);
    static void read(JsonValue json, std::map<std::string, std::int64_t>& counts);

    template <std::integral Integer>
    static void read(JsonValue json, Integer& value) {
        if (!std::in_range<Integer>(json.integer())) throw json.mismatch("within range");
        value = static_cast<Integer>(json.integer());
    }

    template <NamedEnum Enum>
    static void read(JsonValue json, Enum& value) {
        const auto known = from_name<Enum>(json.text());
        if (!known) throw json.mismatch("a word that this version knows");
        value = *known;
    }

    template <class Value>
    static void read(JsonValue json, std::optional<Value>& value) {
        read(json, value.emplace());
    }

    template <class Value>
    static void read(JsonValue json, std::vector<Value>& values) {
        values.clear();
        for (const JsonValue element : json.elements()) read(element, values.emplace_back());
    }

    template <HasFields Struct>
    static void read(JsonValue json, Struct& value) {
        const JsonReader reader{json};
        Struct::fields(value, reader);
    }

private:
    static void decode_base64(std::string& text);
    static void decode_base64(std::optional<std::string>& text);
    static void decode_base64(std::vector<std::string>& texts);
    static void decode_base64(std::optional<std::vector<std::string>>& texts) {
        decode_base64(texts.value());
    }

    JsonValue object_;
};

// Returns one line, with null for each member that is not set.
template <class Value>
std::string to_json(const Value& value) {
    std::string text;
    JsonWriter{text, JsonWriter::Nulls::write}.write(value);
    return text;
}

template <class Value>
Value from_json(std::string_view text) {
    const JsonDocument document{text};
    Value value{};
    JsonReader::read(document.root(), value);
    return value;
}

}  // namespace rmgr
