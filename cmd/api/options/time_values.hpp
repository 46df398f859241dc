#pragma once

#include <string_view>

#include "core/base/units.hpp"

namespace rmgr {

// `now`, `10m`, `+10m`, `18:00` (the next one), `tomorrow 08:00`, or `2026-01-31T14:00`. Times are
// local unless a date's is followed by a zone. Anything else throws a usage error.
WallTime parse_begin(std::string_view text, WallTime now);
// A length of time before now, such as `30d`, or a date as above.
WallTime parse_since(std::string_view text, WallTime now);

}  // namespace rmgr
