#include "cmd/cli/stream/line_reader.hpp"

#include <unistd.h>

#include <array>
#include <utility>

#include "cmd/api/job/job_lines.hpp"
#include "cmd/api/rows/text_file.hpp"
#include "core/base/text.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {

void LineReader::fill() {
    buffer_.erase(0, taken_);
    searched_ -= std::exchange(taken_, 0);
    std::array<char, 64 * kib> bytes;  // NOLINT(*-member-init): filled by read
    const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0 && errno == EAGAIN) {
        await_readable(STDIN_FILENO);
        return;
    }
    if (count < 0) throw system_failure("cannot read standard input");
    buffer_.append(bytes.data(), static_cast<std::size_t>(count));
    closed_ = count == 0;
    if (closed_ && !buffer_.empty()) buffer_ += '\n';
    if (number_ == 0 && starts_as_utf16(buffer_)) {
        throw Error{ErrorKind::usage, "standard input is UTF-16",
                    "pass it through 'iconv -f UTF-16 -t UTF-8'"};
    }
}

std::optional<std::string_view> LineReader::next() {
    for (;;) {
        const std::size_t end = buffer_.find('\n', searched_);
        const bool is_whole = end != std::string::npos;
        searched_ = is_whole ? end + 1 : buffer_.size();
        const std::string_view line = std::string_view{buffer_}.substr(taken_, end - taken_);
        if (!is_whole && line.size() <= longest_line) return std::nullopt;
        taken_ = searched_;
        if (std::exchange(dropping_, !is_whole)) continue;
        ++number_;
        if (line.size() > longest_line || !trim(line).empty()) return line;
    }
}

}  // namespace rmgr::cli
