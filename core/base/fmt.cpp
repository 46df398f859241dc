// Holds the one copy of fmt::vformat, which fmt::format calls from all other files.
//
// Unless the shared {fmt} is linked, the build compiles this file in header-only mode. Using that
// mode in every file would add 1.5 s of CPU time to the build for each folder.
#include <fmt/format.h>

#include <string>

namespace rmgr {

// The compiler emits an inline function if its address is kept.
[[gnu::used]] constexpr std::string (*emit_vformat)(fmt::string_view,
                                                    fmt::format_args) = &fmt::vformat;

}  // namespace rmgr
