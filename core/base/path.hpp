// Tests on the text of a path. They never touch the file system.
#pragma once

#include <string_view>

namespace rmgr {

// Whether `path` is `folder`, or lies below it.
bool is_within(std::string_view path, std::string_view folder);
// Such as /dev/null, which every machine has and any number of jobs may write to.
bool is_device_path(std::string_view path);

}  // namespace rmgr
