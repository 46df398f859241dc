// `rmgr submit` with a file that was written for another system.
#pragma once

#include "cmd/compat/translation.hpp"

namespace rmgr::compat {

struct ForeignFile {
    Translate translate;
    std::vector<Arguments> flags;  // its #RM lines, and then the command line
};

// Not set for a program, or a script in our own dialect. Goes by --dialect, or else by the file.
std::optional<ForeignFile> foreign_file(Venue& venue, const Arguments& arguments);

}  // namespace rmgr::compat
