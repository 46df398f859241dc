#include "exec/system/kernel_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/base/text.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

std::vector<std::string> list(const std::string& folder, bool only_folders) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream{::opendir(folder.c_str()), ::closedir};
    if (!stream) return names;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only the main thread
    while (const dirent* entry = ::readdir(stream.get())) {
        const std::string_view name{&entry->d_name[0]};
        if (name == "." || name == ".." || (only_folders && entry->d_type != DT_DIR)) continue;
        names.emplace_back(name);
    }
    return names;
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view text) {
    std::vector<std::string_view> words;
    while (!text.empty()) {
        const std::size_t length = std::min(text.find_first_of(" \n"), text.size());
        if (length > 0) words.push_back(text.substr(0, length));
        text.remove_prefix(std::min(length + 1, text.size()));
    }
    return words;
}

std::optional<std::int64_t> keyed_number(std::string_view text, std::string_view key) {
    for (std::size_t at = text.find(key); at != std::string_view::npos;
         at = text.find(key, at + 1)) {
        const std::string_view rest = text.substr(at + key.size());
        if ((at == 0 || text[at - 1] == '\n') && rest.starts_with(' ')) {
            return parse_integer(trim(rest.substr(0, rest.find('\n'))));
        }
    }
    return std::nullopt;
}

std::optional<std::int64_t> number_in_file(const std::string& path) {
    const std::string text = read_file(path).value_or("");
    return parse_integer(std::string_view{text}.substr(0, text.find_first_of(" \n")));
}

UniqueFd open_control(const std::string& path, int flags) {
    UniqueFd file{::open(path.c_str(), flags | O_CLOEXEC)};
    const int code = errno;
    if (!file) throw_failure("cannot open " + printable(path), code);
    return file;
}

std::string reread(const UniqueFd& file) {
    if (!file) return {};
    std::array<char, 8192> buffer;  // NOLINT(*-member-init): filled by pread
    const ssize_t count = ::pread(file.get(), buffer.data(), buffer.size(), 0);
    return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

bool try_write(const std::string& path, std::string_view value) {
    const UniqueFd file{::open(path.c_str(), O_WRONLY | O_CLOEXEC)};
    return file && ::write(file.get(), value.data(), value.size()) >= 0;
}

void write_control(const std::string& path, std::string_view value) {
    if (try_write(path, value)) return;
    const int code = errno;
    throw_failure(fmt::format("cannot write {} to {}", value, printable(path)), code);
}

Setting::Setting(const std::optional<std::string>& folder, std::string_view name, std::string value)
    : path_(folder ? fmt::format("{}/{}", *folder, name) : ""), value_(std::move(value)) {}

void Setting::set(std::string value) {
    if (path_.empty() || value == value_) return;
    write_control(path_, value);
    value_ = std::move(value);
}

bool path_exists(const std::string& path) {
    return ::access(path.c_str(), F_OK) == 0;
}

std::vector<std::string> entries_of(const std::string& folder) {
    return list(folder, false);
}

std::vector<std::string> subfolders_of(const std::string& folder) {
    return list(folder, true);
}

std::string parent_of(std::string_view path) {
    return std::string{path.substr(0, path.rfind('/'))};
}

}  // namespace rmgr
