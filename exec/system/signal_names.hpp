#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

// `TERM`, `sigterm` or `15`.
std::optional<int> find_signal(std::string_view text);
// The same, but throws a usage error.
int parse_signal(std::string_view text);
// `SIGTERM`, or `signal 40` for one without a name.
std::string signal_name(std::int64_t number);
// Without `SIG`.
std::vector<std::string_view> all_signal_names();

}  // namespace rmgr
