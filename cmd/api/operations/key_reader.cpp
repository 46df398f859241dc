#include "cmd/api/operations/key_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::op {
namespace {

constexpr std::size_t most_keys = 100;
constexpr std::string_view exact_suffix = "_base64";

}  // namespace

void require_few_keys(JsonValue object) {
    if (object.members().size() <= most_keys) return;
    throw Error{ErrorKind::usage, "an object has too many keys",
                fmt::format("the limit is {}", most_keys)};
}

KeyReader::KeyReader(JsonValue object) : object_(object) {
    require_few_keys(object);
}

std::optional<JsonValue> KeyReader::find(std::string_view key) {
    known_.push_back(key);
    return object_.member(key);
}

JsonValue KeyReader::require(std::string_view key, std::string_view hint) {
    if (const auto value = find(key)) return *value;
    throw Error{ErrorKind::usage, fmt::format("the request has no '{}'", key), std::string{hint}};
}

std::optional<std::int64_t> KeyReader::number(std::string_view key, std::int64_t least,
                                              std::int64_t most) {
    const auto value = get<std::int64_t>(key);
    if (!value || (value >= least && value <= most)) return value;
    throw Error{ErrorKind::usage, fmt::format("'{}' cannot be {}", key, *value),
                fmt::format("give a whole number from {} to {}", least, most)};
}

std::vector<std::string> KeyReader::words(std::string_view key) {
    const auto value = find(key);
    if (!value) return {};
    if (!value->is_list()) return {std::string{value->text()}};
    std::vector<std::string> words;
    JsonReader::read(*value, words);
    // An empty list would otherwise match everything.
    if (words.empty()) throw value->mismatch("a list that is not empty");
    return words;
}

void KeyReader::finish(std::string_view op) const {
    for (const JsonValue member : object_.members()) {
        const std::string_view key = member.key();
        const bool is_sibling =
            key.ends_with(exact_suffix) &&
            std::ranges::count(texts_, key.substr(0, key.size() - exact_suffix.size())) > 0;
        if (is_sibling || std::ranges::count(known_, key) > 0) continue;

        throw Error{
            ErrorKind::usage, fmt::format("{} has no key {}", op, in_quotes(key)),
            did_you_mean(key, known_,
                         "its keys are " +
                             join(std::vector<std::string>{known_.begin(), known_.end()}, ", "))};
    }
}

}  // namespace rmgr::op
