#include "exec/job/script_file.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/launch/script.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

ScriptFile::ScriptFile(std::vector<char*>& environment) {
    std::erase_if(environment, [&](const char* entry) {
        const std::string_view text = entry != nullptr ? entry : "";
        if (!is_script_variable(text)) return false;
        parts_.push_back(text.substr(text.find('=') + 1));
        return true;
    });
}

bool ScriptFile::open() const {
    if (parts_.empty()) return true;
    const int file = ::memfd_create("script", 0);
    const auto write = [&](std::string_view part) { return write_all(file, part); };
    return file >= 0 && std::ranges::all_of(parts_, write) && ::lseek(file, 0, SEEK_SET) == 0 &&
           (file == script_descriptor ||
            (::dup2(file, script_descriptor) >= 0 && ::close(file) == 0));
}

}  // namespace rmgr
