// Distinguishes local paths from URLs and remote paths. Otherwise `s3://bucket` would create a
// folder named `s3:`.
#pragma once

#include <string_view>

#include "core/base/error.hpp"

namespace rmgr {

// Returns what follows the last slash.
inline std::string_view last_name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

// Returns true for `SCHEME://…`, and for scp's `HOST:/PATH`, `HOST:~/PATH` and `USER@HOST:PATH`.
// Other names with a colon, such as `12:30.log`, are local paths.
bool is_remote_location(std::string_view text);

// `what` is the option or variable that gave the text.
Error remote_location(std::string_view what, std::string_view text, std::string_view remedy);
// Throws the error above if `text` is a remote location.
void require_local_path(std::string_view what, std::string_view text,
                        std::string_view remedy = "give a path on this machine");

}  // namespace rmgr
