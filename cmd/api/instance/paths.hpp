// Resolves the paths that a user writes.
#pragma once

#include <string>
#include <string_view>

namespace rmgr {

// Returns the current directory without symbolic links. Throws if it has been removed.
std::string physical_directory();
// Resolves a relative path against the current directory.
std::string absolute_path(std::string_view path);
std::string absolute_path(std::string_view path, std::string_view directory);
bool same_file(const std::string& one, const std::string& other);

}  // namespace rmgr
