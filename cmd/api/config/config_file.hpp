// Reads and writes an instance's config.toml.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "cmd/api/instance/instance.hpp"
#include "core/config/config.hpp"

namespace rmgr {

constexpr std::size_t largest_config = mib;

// Returns the defaults if the file is missing. An error names the file, the line and the remedy.
Config load_config(const std::string& path, const Config& defaults = {});
// If `path` is empty, an error names no file or line.
Config parse_config(std::string_view text, std::string_view path, const Config& defaults = {});
// Uses the defaults of the instance's mode, personal or shared.
Config load_config(const Instance& instance);
// Also refuses a shared instance's config or hook that anyone but root and `service` could change.
Config load_trusted_config(const Instance& instance, uid_t service);
// Returns text that `parse_config` reads back. Keys that are not set become comments.
std::string to_toml(const Config& config);

}  // namespace rmgr
