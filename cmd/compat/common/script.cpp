#include "cmd/compat/common/script.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/api/rows/text_file.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat {

Script Script::read(const std::string& path) {
    const bool is_input = path == "-" || path == "/dev/stdin";
    const std::string name = is_input ? "standard input" : printable(path);
    const UniqueFd file{is_input ? ::dup(STDIN_FILENO)
                                 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) throw system_failure("Unable to open file " + name);
    std::optional<std::string> bytes = read_at_most(file.get(), most_script_bytes + 1);
    if (!bytes) throw system_failure("Unable to read file " + name);
    if (bytes->size() <= most_script_bytes) return from(name, std::move(*bytes));
    throw Error{ErrorKind::usage, name + " is too large",
                fmt::format("the limit is {}; put the data in a separate file",
                            format_size(most_script_bytes))};
}

Script Script::from(std::string name, std::string bytes) {
    if (!starts_as_utf16(bytes) && bytes.find('\0') != std::string::npos)
        throw Error{ErrorKind::usage, name + " is not text",
                    "give a script, which can then run that program"};
    // A carriage return may be intended, unless it ends the first line or a comment.
    bool is_foreign = starts_as_utf16(bytes) || bytes.starts_with(byte_order_mark) ||
                      bytes.find('\r') < bytes.find('\n');
    for (const std::string_view line : split(bytes, '\n'))
        is_foreign = is_foreign || (line.starts_with('#') && line.ends_with('\r'));
    if (is_foreign) bytes = TextFile{name, std::move(bytes)}.text();
    return {std::move(name), std::move(bytes)};
}

std::string Script::place(std::size_t line) const {
    return fmt::format("{}:{}", name, line);
}

Words split_directive(std::string_view line, bool with_backslashes) {
    Words words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t next = 0; next < line.size() && (quote != 0 || line[next] != '#'); ++next) {
        const char byte = line[next];
        if (quote == 0 && (byte == ' ' || byte == '\t' || byte == '\r')) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (byte == '\\' && with_backslashes && next + 1 < line.size()) {
            words.back() += line[++next];
        } else if (byte == quote) {
            quote = 0;
        } else if (quote == 0 && (byte == '"' || byte == '\'')) {
            quote = byte;
        } else {
            words.back() += byte;
        }
    }
    if (quote != 0)
        throw Error{ErrorKind::usage, fmt::format("a {} is never closed", quote),
                    "add the closing quote"};
    return words;
}

}  // namespace rmgr::compat
