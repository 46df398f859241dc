// The database's watermark, kept in broker.lock. It is written after each commit and never synced,
// so it may fall behind the database but cannot get ahead of it.
#pragma once

#include <string>

#include "exec/system/system.hpp"
#include "store/file/watermark.hpp"

namespace rmgr {

class WatermarkFile {
public:
    // If the file is missing or unreadable, the watermark is zero.
    explicit WatermarkFile(const std::string& path);

    // The database must have reached this watermark, or it has lost data.
    [[nodiscard]] const Watermark& reached() const { return committed_; }
    void advance(const Watermark& committed, bool synced);

private:
    UniqueFd file_;
    Watermark synced_;
    Watermark committed_;  // A power cut may undo these commits, so they count only until a reboot.
};

}  // namespace rmgr
