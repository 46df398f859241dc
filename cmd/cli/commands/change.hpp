// What the commands that change jobs have in common.
#pragma once

#include <string_view>

#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

message::Change change_of(message::Action action, const Arguments& arguments);
// For a change that must not be made twice. `done` completes "may or may not have".
message::Changed change_once(Client& client, const message::Change& request, std::string_view done);
// Returns the exit code.
int report(message::Action action, const Arguments& arguments, const message::Changed& reply);

}  // namespace rmgr::cli
