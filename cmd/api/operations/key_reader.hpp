// Reads the keys of a public request. It remembers which keys were asked for, so that `finish` can
// refuse all others.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/io/json.hpp"

namespace rmgr::op {

// The number of keys is limited, because looking them all up takes quadratic time.
void require_few_keys(JsonValue object);

class KeyReader {
public:
    explicit KeyReader(JsonValue object);

    // `key` must outlive this object.
    std::optional<JsonValue> find(std::string_view key);
    JsonValue require(std::string_view key, std::string_view hint);

    // A string may also be given in a `_base64` sibling.
    template <class Value>
    std::optional<Value> get(std::string_view key) {
        known_.push_back(key);
        std::optional<Value> value;
        JsonReader{object_}(key, value);
        if constexpr (std::same_as<Value, std::string>) texts_.push_back(key);
        return value;
    }
    bool flag(std::string_view key) { return get<bool>(key).value_or(false); }
    std::optional<std::int64_t> number(std::string_view key, std::int64_t least, std::int64_t most);
    // Accepts one string or a list of strings.
    std::vector<std::string> words(std::string_view key);

    void finish(std::string_view op) const;

private:
    JsonValue object_;
    std::vector<std::string_view> known_;
    std::vector<std::string_view> texts_;
};

}  // namespace rmgr::op
