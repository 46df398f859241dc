// Reads and writes the small text files of /proc and of cgroups, and lists folders.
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
// Returns the number on the line `key NUMBER`.
std::optional<std::int64_t> keyed_number(std::string_view text, std::string_view key);
// Returns the number that the file starts with, or nothing for `max`.
std::optional<std::int64_t> number_in_file(const std::string& path);

// Throws if the file cannot be opened.
UniqueFd open_control(const std::string& path, int flags);
// Returns the current content of an open file in one system call, or nothing on failure.
std::string reread(const UniqueFd& file);
// Returns false on failure, with the cause in errno.
bool try_write(const std::string& path, std::string_view value);
// Throws if the value cannot be written.
void write_control(const std::string& path, std::string_view value);

// A Setting is a control file that only we write, so it is written only when its value changes.
class Setting {
public:
    // `value` is what the file holds now. Without a folder there is no file, and nothing is
    // written.
    Setting(const std::optional<std::string>& folder, std::string_view name,
            std::string value = {});

    // Throws if the value cannot be written.
    void set(std::string value);

private:
    std::string path_;
    std::string value_;
};

bool path_exists(const std::string& path);
// Returns the names in a folder, or none if it cannot be read.
std::vector<std::string> entries_of(const std::string& folder);
std::vector<std::string> subfolders_of(const std::string& folder);
std::string parent_of(std::string_view path);

}  // namespace rmgr
