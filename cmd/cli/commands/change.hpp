// What the commands that change jobs have in common.
#pragma once

#include <string_view>

#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

message::Change change_of(message::Action action, const Arguments& arguments);
// Returns the exit code.
int report(message::Action action, const Arguments& arguments, const message::Changed& reply);

}  // namespace rmgr::cli
