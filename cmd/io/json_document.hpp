// Holds parsed JSON as one flat list of values.
//
// nlohmann's parser fills it. That library's own tree allocates memory for each value, and
// takes 8.6 microseconds for a job where this takes 5.1. Only one file then has to compile the
// library.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace rmgr {

constexpr std::size_t max_json_depth = 32;
constexpr std::size_t max_json_values = 2'000'000;

class JsonDocument;

// A value is a view into its document. Reading it as the wrong type throws a protocol error.
class JsonValue {
public:
    JsonValue(const JsonDocument& document, std::uint32_t index)
        : document_(&document), index_(index) {}

    [[nodiscard]] bool is_object() const;
    [[nodiscard]] bool is_list() const;
    [[nodiscard]] bool is_text() const;
    [[nodiscard]] bool is_boolean() const;
    [[nodiscard]] bool is_null() const;
    [[nodiscard]] std::string_view key() const;
    [[nodiscard]] std::vector<JsonValue> members() const;
    [[nodiscard]] bool boolean() const;
    [[nodiscard]] std::int64_t integer() const;
    [[nodiscard]] double number() const;
    [[nodiscard]] std::string_view text() const;
    // Returns a string, or the text of a number or a boolean as it was written.
    [[nodiscard]] std::string spelling() const;
    [[nodiscard]] std::vector<JsonValue> elements() const;
    // Returns the member named `key` + `suffix`, unless it is missing or null.
    [[nodiscard]] std::optional<JsonValue> member(std::string_view key,
                                                  std::string_view suffix = {}) const;
    [[nodiscard]] Error mismatch(std::string_view expected) const;

private:
    [[nodiscard]] std::vector<JsonValue> children() const;

    const JsonDocument* document_;
    std::uint32_t index_;
};

class JsonDocument {
public:
    // Throws a protocol error if `text` is not JSON, or exceeds the limits above.
    explicit JsonDocument(std::string_view text);

    [[nodiscard]] JsonValue root() const { return {*this, 0}; }

private:
    friend class JsonValue;
    class Builder;

    enum class Kind : std::uint8_t { null, boolean, integer, real, text, array, object };
    struct Span {
        std::uint32_t offset = 0;
        std::uint32_t size = 0;
    };
    struct Node {
        Kind kind = Kind::null;
        std::uint32_t next = 0;  // This is the index after everything that the value contains.
        Span key;
        Span text;
        std::int64_t integer = 0;
        double real = 0;
    };

    [[nodiscard]] std::string_view view(Span span) const {
        return std::string_view{texts_}.substr(span.offset, span.size);
    }

    std::vector<Node> nodes_;
    std::string texts_;
};

}  // namespace rmgr
