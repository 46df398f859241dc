// Where default logs go that cannot go in the instance's own folder.
#pragma once

#include <string>
#include <string_view>

#include "cmd/client/instance.hpp"

namespace rmgr {

constexpr std::string_view state_below_home = ".local/state";

// For the user whose XDG state directory is `state_home`, on the machine called `host`.
std::string log_folder_in(std::string_view state_home, std::string_view host,
                          const Instance& instance);

}  // namespace rmgr
