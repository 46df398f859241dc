#include "cmd/broker/storage/watermark_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/base/text.hpp"
#include "exec/process/identity.hpp"

namespace rmgr {

// The file is one line of fixed length: the synced job and event, the committed ones, and the boot
// id.
WatermarkFile::WatermarkFile(const std::string& path)
    : file_(::open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    const std::string text = file_ ? read_all(file_.get()).value_or("") : "";
    const auto words = split(trim(text), ' ');
    if (words.size() != 5) return;
    const auto mark_at = [&](std::size_t first) {
        return Watermark{parse_integer(words[first]).value_or(0),
                         parse_integer(words[first + 1]).value_or(0)};
    };
    synced_ = mark_at(0);
    committed_ = words[4] == boot_id() ? mark_at(2) : synced_;
}

void WatermarkFile::advance(const Watermark& committed, bool synced) {
    if (committed == (synced ? synced_ : committed_)) return;
    committed_ = committed;
    if (synced) synced_ = committed;
    const std::string line = fmt::format("{:018} {:018} {:018} {:018} {}\n", synced_.job,
                                         synced_.event, committed.job, committed.event, boot_id());
    // If this fails, the older line is still true.
    [[maybe_unused]] const ssize_t written = ::pwrite(file_.get(), line.data(), line.size(), 0);
}

}  // namespace rmgr
