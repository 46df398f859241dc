// Paths as a user writes them.
#pragma once

#include <string>
#include <string_view>

namespace rmgr {

// The current directory, with no symbolic link in its name. Throws if it is gone.
std::string physical_directory();
// From the current directory, which an absolute path does not need.
std::string absolute_path(std::string_view path);
std::string absolute_path(std::string_view path, std::string_view directory);
bool same_file(const std::string& one, const std::string& other);

}  // namespace rmgr
