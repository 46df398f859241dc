// Paths as text. One on this machine is told from a URL, which would otherwise become a folder like
// `s3:`.
#pragma once

#include <string_view>

#include "core/base/error.hpp"

namespace rmgr {

// What follows the last slash.
inline std::string_view last_name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

// True for `SCHEME://…`, and for `HOST:/PATH`, `HOST:~/PATH` and `USER@HOST:PATH` as scp has them.
// Other names with a colon, such as `12:30.log`, are paths.
bool is_remote_location(std::string_view text);

// `what` is the option or variable that gave the text.
Error remote_location(std::string_view what, std::string_view text, std::string_view remedy);
// Throws that error for a remote location.
void require_local_path(std::string_view what, std::string_view text,
                        std::string_view remedy = "give a path on this machine");

}  // namespace rmgr
