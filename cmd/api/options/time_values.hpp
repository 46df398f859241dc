// Parses the points in time that options such as --begin and --since take.
#pragma once

#include <string_view>

#include "core/base/units.hpp"

namespace rmgr {

// Accepts `now`, `10m`, `+10m`, `18:00` (the next one), `tomorrow 08:00` or `2026-01-31T14:00`. A
// time is local unless it has a date and a zone. Anything else throws a usage error.
WallTime parse_begin(std::string_view text, WallTime now);
// Accepts a duration before now, such as `30d`, or a date as `parse_begin` does.
WallTime parse_since(std::string_view text, WallTime now);

}  // namespace rmgr
