// The protocol's JSON. Requests are written as text, which is much quicker than building a tree.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

#include "system.hpp"

namespace librmgr {

using Json = nlohmann::json;

// Appends `"key":value,`, under `key_base64` if a text is not UTF-8.
void add_text(std::string& out, std::string_view key, std::string_view text);
void add_list(std::string& out, std::string_view key, std::span<const std::string_view> texts);
// Puts `bracket` in place of a last comma.
void close_with(std::string& out, char bracket);

// Texts that are not UTF-8 come back exact.
Json parse_reply(std::string_view line);
Json parse_request(const char* text);
std::string line_of(const Json& value);
Failure failure_from(const Json& error);

}  // namespace librmgr
