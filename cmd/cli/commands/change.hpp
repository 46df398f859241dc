// The request and the report that all commands which change jobs share.
#pragma once

#include <string_view>

#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

message::Change change_request(message::Action action, const Arguments& arguments);
// Tells the user what was changed or refused, and returns the exit code.
int report_changes(message::Action action, const Arguments& arguments,
                   const message::Changed& reply);

}  // namespace rmgr::cli
