#include "exec/system/mount_table.hpp"

#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

// mountinfo writes a space as `\040`.
std::string unescaped(std::string_view text) {
    std::string plain;
    while (!text.empty()) {
        const bool octal = text.size() >= 4 && text[0] == '\\';
        plain +=
            octal
                ? static_cast<char>(((text[1] - '0') * 64) + ((text[2] - '0') * 8) + text[3] - '0')
                : text[0];
        text.remove_prefix(octal ? 4 : 1);
    }
    return plain;
}

}  // namespace

// A line is `ID PARENT DEVICE ROOT POINT OPTIONS [TAG…] - TYPE SOURCE OPTIONS`.
std::vector<MountLine> parse_mount_table(std::string_view mountinfo) {
    std::vector<MountLine> mounts;
    for (const std::string_view line : split(mountinfo, '\n')) {
        const std::size_t dash = line.find(" - ");
        if (dash == std::string_view::npos) continue;
        const auto before = words_of(line.substr(0, dash));
        const auto after = words_of(line.substr(dash + 2));
        if (before.size() < 5 || after.size() < 2) continue;
        mounts.push_back({before[2], unescaped(before[3]), unescaped(before[4]), after[0],
                          unescaped(after[1]), after.back()});
    }
    return mounts;
}

}  // namespace rmgr
