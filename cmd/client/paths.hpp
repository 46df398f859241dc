// Paths as a user writes them.
#pragma once

#include <string>
#include <string_view>

namespace rmgr {

// The current directory, with no symbolic link in its name. Throws if it is gone.
std::string physical_directory(const std::string& remedy = {});
std::string absolute_path(std::string_view path, std::string_view directory);
bool same_file(const std::string& one, const std::string& other);

}  // namespace rmgr
