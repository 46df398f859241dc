// Follows the quoting of a POSIX shell line, to tell what surrounds each opening brace in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace rmgr {

enum class Quoting : std::uint8_t {
    bare,
    double_quotes,  // or a here-document that expands variables
    single_quotes,
    literal_document,  // <<'END'
    parameter,         // ${...}
    arithmetic,        // $((...))
    unclear,           // shells differ, or only a full parser could tell
};

struct Brace {
    std::size_t offset = 0;
    Quoting quoting = Quoting::bare;
};

// In order. Left out are those in comments, and those after a backslash or a `$`.
std::vector<Brace> find_braces(std::string_view line);

}  // namespace rmgr
