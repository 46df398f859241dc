// An enum gets its public spelling from a function `names(Enum)` that lists it in order. A struct
// gets its own from `fields(self, visit)`. JSON and the database both work from these two.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>

namespace rmgr {

template <class... Words>
constexpr auto name_list(Words... words) {
    return std::array<std::string_view, sizeof...(Words)>{words...};
}

template <class Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { names(value); };

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
    return names(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
    const auto all = names(Enum{});
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (all.at(index) == name) return static_cast<Enum>(index);
    }
    return std::nullopt;
}

struct IgnoreField {
    void operator()(std::string_view /*name*/, const auto& /*value*/) const {}
};

template <class Struct>
concept HasFields = requires(Struct value, IgnoreField visit) { Struct::fields(value, visit); };

}  // namespace rmgr
