#include "core/shell/shell_line.hpp"

#include <algorithm>
#include <utility>

#include "core/base/location.hpp"
#include "core/base/names.hpp"

namespace rmgr {

std::vector<std::string> shell_command(std::string line) {
    if (line.starts_with('-') || line.starts_with('+'))
        line.insert(line.begin(), ' ');  // Bash would take it for an option.
    return {"bash", "-c", std::move(line)};
}

std::optional<std::size_t> shell_line_index(std::span<const std::string> command) {
    bool follows_shell = false;
    bool takes_line = false;
    for (std::size_t index = 0; index < command.size(); ++index) {
        const std::string_view word = command[index];
        if (follows_shell && word.find_first_of("-+") == 0) {
            if (word.starts_with("--")) continue;
            takes_line = takes_line || word.find('c') != std::string_view::npos;
            if (word.find_first_of("oO") != std::string_view::npos)
                ++index;  // The option has a value.
            continue;
        }
        if (takes_line) return index;
        follows_shell = std::ranges::count(name_list("sh", "bash", "dash", "ash", "zsh", "ksh"),
                                           last_name_of(word)) > 0;
    }
    return std::nullopt;
}

}  // namespace rmgr
