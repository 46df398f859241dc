// The database's watermark, kept in broker.lock. It is written after each commit and never synced,
// so it may fall behind the database but cannot get ahead of it.
#pragma once

#include <string>

#include "exec/system/system.hpp"
#include "store/file/watermark.hpp"

namespace rmgr {

class WatermarkFile {
public:
    // A file that is missing or unreadable vouches for nothing.
    explicit WatermarkFile(const std::string& path);

    // What the database must have.
    [[nodiscard]] const Watermark& reached() const { return committed_; }
    void advance(const Watermark& committed, bool synced);

private:
    UniqueFd file_;
    Watermark synced_;
    Watermark committed_;  // a power cut may undo this much, so it counts only until a reboot
};

}  // namespace rmgr
