// Parses the text of /proc/self/mountinfo.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

struct MountLine {
    std::string_view device;
    std::string root;  // the folder of the file system that appears at `point`
    std::string point;
    std::string_view type;
    std::string source;
    std::string_view options;  // those of the file system, not of the mount
};

std::vector<MountLine> parse_mount_table(std::string_view mountinfo);

}  // namespace rmgr
