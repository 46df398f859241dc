// Tests on the text of a path. They never touch the file system.
#pragma once

#include <string>
#include <string_view>

namespace rmgr {

// Removes `.`, `..` and doubled slashes from an absolute path. The root becomes empty.
std::string normalised_path(std::string_view path);
// A folder counts as within itself.
bool is_within(std::string_view path, std::string_view folder);
// A device such as /dev/null exists on every machine, and any number of jobs may write to it.
bool is_device_path(std::string_view path);

}  // namespace rmgr
