// Changes one setting in the text of a config file, and leaves its comments and layout alone.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rmgr {

// `key` is dotted, as in `queues.short.max_time`. `value` is TOML, or text that needs no quotes.
// Without a value, the key is removed. Throws unless the result is a valid config. `path` is used
// only in messages.
std::string with_setting(const std::string& text, std::string_view path, std::string_view key,
                         std::optional<std::string_view> value);

}  // namespace rmgr
