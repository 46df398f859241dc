#include "core/base/path.hpp"

namespace rmgr {

bool is_within(std::string_view path, std::string_view folder) {
    if (folder.ends_with('/')) folder.remove_suffix(1);
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_device_path(std::string_view path) {
    return path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
}

}  // namespace rmgr
