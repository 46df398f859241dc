#pragma once

#include <algorithm>
#include <initializer_list>
#include <ranges>
#include <string_view>
#include <vector>

namespace rmgr::compat {

// Of options that repeat or rival each other, the last counts. Null if none was given.
template <class Given>
const Given* last_given(const std::vector<Given>& all,
                        std::initializer_list<std::string_view> names) {
    for (const Given& given : std::views::reverse(all)) {
        if (std::ranges::count(names, given.name) > 0) return &given;
    }
    return nullptr;
}

}  // namespace rmgr::compat
