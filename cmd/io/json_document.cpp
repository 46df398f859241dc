// Builds a JsonDocument from the events of nlohmann's parser, and reads its values.
#include "cmd/io/json_document.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "core/base/text.hpp"

namespace rmgr {

// The parser calls these methods, which make up its SAX interface.
class JsonDocument::Builder {
public:
    explicit Builder(JsonDocument& document) : document_(&document) {}

    bool null() { return add({.kind = Kind::null}); }
    bool boolean(bool value) { return add({.kind = Kind::boolean, .integer = value ? 1 : 0}); }
    bool number_integer(std::int64_t value) {
        return add({.kind = Kind::integer, .integer = value, .real = static_cast<double>(value)});
    }
    bool number_unsigned(std::uint64_t value) {
        return std::in_range<std::int64_t>(value)
                   ? number_integer(static_cast<std::int64_t>(value))
                   : number_float(static_cast<double>(value), std::to_string(value));
    }
    bool number_float(double value, const std::string& spelling) {
        return add({.kind = Kind::real, .text = keep(spelling), .real = value});
    }
    bool string(const std::string& value) { return add({.kind = Kind::text, .text = keep(value)}); }
    static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
    bool key(const std::string& name) {
        key_ = keep(name);
        return true;
    }
    bool start_object(std::size_t /*size*/) { return open(Kind::object); }
    bool start_array(std::size_t /*size*/) { return open(Kind::array); }
    bool end_object() { return close(); }
    bool end_array() { return close(); }
    static bool parse_error(std::size_t position, const std::string& /*token*/,
                            const std::exception& /*cause*/) {
        throw Error{ErrorKind::protocol, fmt::format("malformed JSON at byte {}", position)};
    }

private:
    [[nodiscard]] std::uint32_t count() const {
        return static_cast<std::uint32_t>(document_->nodes_.size());
    }

    Span keep(const std::string& text) {
        const Span span{static_cast<std::uint32_t>(document_->texts_.size()),
                        static_cast<std::uint32_t>(text.size())};
        document_->texts_ += text;
        return span;
    }

    bool add(Node node) {
        if (count() == max_json_values) {
            throw Error{ErrorKind::protocol, "the JSON has too many values",
                        fmt::format("the limit is {}", max_json_values)};
        }
        // An element takes the key of its list, so that error messages can name it.
        const bool listed = !open_.empty() && document_->nodes_[open_.back()].kind == Kind::array;
        node.key = listed ? document_->nodes_[open_.back()].key : key_;
        node.next = count() + 1;
        document_->nodes_.push_back(node);
        return true;
    }

    bool open(Kind kind) {
        if (open_.size() == max_json_depth) {
            throw Error{ErrorKind::protocol, "the JSON is nested too deeply",
                        fmt::format("the limit is {} levels", max_json_depth)};
        }
        add({.kind = kind});
        open_.push_back(count() - 1);
        return true;
    }

    bool close() {
        document_->nodes_[open_.back()].next = count();
        open_.pop_back();
        return true;
    }

    JsonDocument* document_;
    std::vector<std::uint32_t> open_;
    Span key_;
};

JsonDocument::JsonDocument(std::string_view text) {
    texts_.reserve(text.size());
    nodes_.reserve(text.size() / 24 + 4);
    Builder builder{*this};
    nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
}

bool JsonValue::is_object() const {
    return document_->nodes_[index_].kind == JsonDocument::Kind::object;
}

bool JsonValue::is_list() const {
    return document_->nodes_[index_].kind == JsonDocument::Kind::array;
}

bool JsonValue::is_text() const {
    return document_->nodes_[index_].kind == JsonDocument::Kind::text;
}

bool JsonValue::is_boolean() const {
    return document_->nodes_[index_].kind == JsonDocument::Kind::boolean;
}

bool JsonValue::is_null() const {
    return document_->nodes_[index_].kind == JsonDocument::Kind::null;
}

std::string_view JsonValue::key() const {
    return document_->view(document_->nodes_[index_].key);
}

bool JsonValue::boolean() const {
    const auto& node = document_->nodes_[index_];
    if (node.kind != JsonDocument::Kind::boolean) throw mismatch("true or false");
    return node.integer != 0;
}

std::int64_t JsonValue::integer() const {
    const auto& node = document_->nodes_[index_];
    if (node.kind != JsonDocument::Kind::integer) throw mismatch("a whole number");
    return node.integer;
}

double JsonValue::number() const {
    const auto& node = document_->nodes_[index_];
    if (node.kind != JsonDocument::Kind::integer && node.kind != JsonDocument::Kind::real) {
        throw mismatch("a number");
    }
    return node.real;
}

std::string_view JsonValue::text() const {
    const auto& node = document_->nodes_[index_];
    if (node.kind != JsonDocument::Kind::text) throw mismatch("a string");
    return document_->view(node.text);
}

std::string JsonValue::spelling() const {
    using Kind = JsonDocument::Kind;
    const auto& node = document_->nodes_[index_];
    if (node.kind == Kind::boolean) return boolean() ? "true" : "false";
    if (node.kind == Kind::integer) return std::to_string(node.integer);
    if (node.kind != Kind::real && node.kind != Kind::text) throw mismatch("a string or a number");
    return std::string{document_->view(node.text)};
}

std::vector<JsonValue> JsonValue::elements() const {
    if (!is_list()) throw mismatch("a list");
    return children();
}

std::vector<JsonValue> JsonValue::members() const {
    if (!is_object()) throw mismatch("an object");
    return children();
}

std::vector<JsonValue> JsonValue::children() const {
    const auto& nodes = document_->nodes_;
    std::vector<JsonValue> values;
    for (std::uint32_t child = index_ + 1; child < nodes[index_].next; child = nodes[child].next) {
        values.emplace_back(*document_, child);
    }
    return values;
}

std::optional<JsonValue> JsonValue::member(std::string_view key, std::string_view suffix) const {
    const auto& nodes = document_->nodes_;
    if (!is_object()) throw mismatch("an object");
    for (std::uint32_t child = index_ + 1; child < nodes[index_].next; child = nodes[child].next) {
        if (nodes[child].key.size != key.size() + suffix.size()) continue;
        const std::string_view name = document_->view(nodes[child].key);
        if (!name.starts_with(key) || !name.ends_with(suffix)) continue;
        if (nodes[child].kind == JsonDocument::Kind::null) break;
        return JsonValue{*document_, child};
    }
    return std::nullopt;
}

Error JsonValue::mismatch(std::string_view expected) const {
    return {ErrorKind::protocol,
            fmt::format("{} must be {}", index_ == 0 ? "the JSON" : in_quotes(key()), expected)};
}

}  // namespace rmgr
