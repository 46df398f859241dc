#include "cmd/api/rows/text_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "cmd/api/instance/paths.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

constexpr std::size_t read_size = 64 * kib;

std::string read_bounded(int fd, const std::string& name) {
    std::optional<std::string> bytes = read_at_most(fd, most_row_bytes + 1);
    if (!bytes) throw system_failure("cannot read " + name);
    if (bytes->size() <= most_row_bytes) return std::move(*bytes);
    throw Error{ErrorKind::usage, name + " is too large",
                fmt::format("the limit is {}; split it", format_size(most_row_bytes))};
}

}  // namespace

TextFile TextFile::read(const std::string& path, const std::string& directory) {
    if (path == "-") return {"standard input", read_bounded(STDIN_FILENO, "standard input")};
    const std::string whole_path = absolute_path(path, directory);
    const UniqueFd file{::open(whole_path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) {
        const int code = errno;
        throw system_failure("cannot read " + printable(whole_path), code,
                             "name a file, or - for standard input");
    }
    return {printable(path), read_bounded(file.get(), printable(path))};
}

TextFile::TextFile(std::string name, std::string bytes)
    : name_(std::move(name)), text_(std::move(bytes)) {
    if (text_.starts_with("PK\x03\x04") || text_.starts_with("\xd0\xcf\x11\xe0")) {
        throw error("is a workbook or an archive, not text", "save it as CSV UTF-8");
    }
    if (starts_as_utf16(text_)) convert_from_utf16();
    while (text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
    unify_line_ends();
    if (const std::size_t at = text_.find('\0'); at != std::string::npos) {
        throw error(line_at(at),
                    "there is a NUL byte, as in UTF-16, a binary file or the output of -print0",
                    "save it as UTF-8 text, with one item on each line");
    }
}

void TextFile::convert_from_utf16() {
    std::string converted(text_.size() / 2 * 3, '\0');
    char* from = text_.data();
    char* to = converted.data();
    std::size_t unread = text_.size();
    std::size_t room = converted.size();
    iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    // NOLINTNEXTLINE(*-reinterpret-cast): how iconv_open fails
    if (reinterpret_cast<std::intptr_t>(converter) != -1) {
        ::iconv(converter, &from, &unread, &to, &room);
        ::iconv_close(converter);
    }
    if (unread > 0) throw error("cannot be read as UTF-16", "save it as UTF-8");
    converted.resize(converted.size() - room);
    text_ = std::move(converted);
}

void TextFile::unify_line_ends() {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < text_.size(); ++at) {
        // A run of carriage returns, together with any line feed after it, is one line ending.
        const char next = text_[at + 1];
        if (text_[at] == '\r' && (next == '\r' || next == '\n')) continue;
        text_[kept++] = text_[at] == '\r' ? '\n' : text_[at];
    }
    text_.resize(kept);
    if (!text_.empty() && text_.back() != '\n') text_ += '\n';
}

std::int64_t TextFile::line_at(std::size_t offset) const {
    return std::ranges::count(text().substr(0, offset), '\n') + 1;
}

std::optional<std::int64_t> TextFile::first_line_not_utf8() const {
    for (std::size_t at = 0; at < text_.size();) {
        const std::size_t length = utf8_length(text().substr(at));
        if (length == 0) return line_at(at);
        at += length;
    }
    return std::nullopt;
}

Error TextFile::error(std::string_view problem, const std::string& remedy) const {
    return {ErrorKind::usage, fmt::format("{} {}", name_, problem), remedy};
}

Error TextFile::error(std::int64_t line, std::string_view problem,
                      const std::string& remedy) const {
    return {ErrorKind::usage, fmt::format("{}, line {}: {}", name_, line, problem), remedy};
}

std::optional<std::string> read_at_most(int fd, std::size_t most) {
    std::string bytes;
    std::string buffer(read_size, '\0');
    while (bytes.size() < most) {
        const ssize_t count = ::read(fd, buffer.data(), std::min(read_size, most - bytes.size()));
        if (count < 0) return std::nullopt;
        if (count == 0) break;
        bytes.append(buffer, 0, static_cast<std::size_t>(count));
    }
    return bytes;
}

bool starts_as_utf16(std::string_view bytes) {
    return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
    text.remove_prefix(line.size());
    return line;
}

}  // namespace rmgr
