// The spelling of keys in config.toml, which omits the unit suffix that a JSON key has.
#pragma once

#include <initializer_list>
#include <string_view>

namespace rmgr {

constexpr std::string_view bytes_suffix = "_bytes";

inline std::string_view key_in_file(std::string_view field) {
    for (const std::string_view suffix : {bytes_suffix, std::string_view{"_s"}}) {
        if (field.ends_with(suffix)) field.remove_suffix(suffix.size());
    }
    return field;
}

}  // namespace rmgr
