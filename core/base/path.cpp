#include "core/base/path.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr {

std::string normalised_path(std::string_view path) {
    std::string plain;
    for (const std::string_view part : split(path, '/')) {
        if (part == "..") {
            plain.resize(std::min(plain.rfind('/'), plain.size()));
        } else if (!part.empty() && part != ".") {
            (plain += '/') += part;
        }
    }
    return plain;
}

bool is_within(std::string_view path, std::string_view folder) {
    if (folder.ends_with('/')) folder.remove_suffix(1);
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_device_path(std::string_view path) {
    return path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
}

}  // namespace rmgr
