// Reads and writes an instance's config.toml.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "cmd/api/instance/instance.hpp"
#include "core/config/config.hpp"

namespace rmgr {

constexpr std::size_t largest_config = mib;

// A missing file gives the defaults. An error names the file, the line and the remedy.
Config load_config(const std::string& path, const Config& defaults = {});
Config parse_config(std::string_view text, std::string_view path, const Config& defaults = {});
// With the defaults of its kind.
Config load_config(const Instance& instance);
// Refuses too a shared instance's file, or hook, that anybody but root and `service` could change.
Config load_trusted_config(const Instance& instance, uid_t service);
// A file that `parse_config` reads back; keys that are not set are comments.
std::string to_toml(const Config& config);

}  // namespace rmgr
