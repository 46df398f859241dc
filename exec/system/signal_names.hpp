// Converts between the names and numbers of signals.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

// Accepts forms such as `TERM`, `sigterm` and `15`.
std::optional<int> find_signal(std::string_view text);
// Accepts the same forms, and throws a usage error for any other.
int parse_signal(std::string_view text);
// Returns `SIGTERM`, or `signal 40` for a signal without a name.
std::string signal_name(std::int64_t number);
// The names have no `SIG` prefix.
std::vector<std::string_view> all_signal_names();

}  // namespace rmgr
