#pragma once

#include <string>
#include <string_view>

#include "cmd/compat/text.hpp"
#include "core/base/error.hpp"

namespace rmgr::compat {

// For a command that changes jobs. An empty list narrows nothing, so a script's unset variable
// would otherwise pick them all.
inline void refuse_empty_choice(std::string_view list, const std::string& what) {
    if (list_items(list).empty())
        throw Error{ErrorKind::usage, what + " is empty", "give it a value, or leave it out"};
}

}  // namespace rmgr::compat
