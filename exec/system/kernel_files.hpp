// The small text files of /proc and of cgroups.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exec/system/system.hpp"

#include "core/base/location.hpp"

namespace rmgr {

std::vector<std::string_view> words_of(std::string_view text);
// The number on the line `key NUMBER`.
std::optional<std::int64_t> keyed_number(std::string_view text, std::string_view key);
// The number that the file starts with; none for `max`.
std::optional<std::int64_t> number_in_file(const std::string& path);

// Throws.
UniqueFd open_control(const std::string& path, int flags);
// The present content of a file that is kept open, in one system call. Empty on failure.
std::string reread(const UniqueFd& file);
// False on failure, with the cause in errno.
bool try_write(const std::string& path, std::string_view value);
// Throws.
void write_control(const std::string& path, std::string_view value);

// A control file that only we write, and only when its value changes.
class Setting {
public:
    // With no folder, there is no such file and nothing is written. `value` is what it holds now.
    Setting(const std::optional<std::string>& folder, std::string_view name,
            std::string value = {});

    // Throws.
    void set(std::string value);

private:
    std::string path_;
    std::string value_;
};

bool path_exists(const std::string& path);
// The names in a folder; none if it cannot be read.
std::vector<std::string> entries_of(const std::string& folder);
std::vector<std::string> subfolders_of(const std::string& folder);
std::string parent_of(std::string_view path);

}  // namespace rmgr
