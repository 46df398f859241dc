#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "exec/system/system.hpp"

namespace rmgr {

// A temporary folder that goes with all that is in it.
struct ScratchFolder {
    ScratchFolder() { make_directories(root, 0700); }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() { std::filesystem::remove_all(root); }

    void write(const std::string& name, const std::string& content) const {
        std::filesystem::create_directories((root / name).parent_path());
        std::ofstream{root / name} << content;
    }

    std::filesystem::path root = std::filesystem::temp_directory_path() / ("rmgr-" + random_hex(6));
};

}  // namespace rmgr
