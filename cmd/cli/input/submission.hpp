#pragma once

#include "cmd/cli/command.hpp"
#include "cmd/client/instance.hpp"
#include "cmd/wire/messages.hpp"

namespace rmgr::cli {

// The job that a `submit` or `run` command line asks for, with its script's directives and all that
// it inherits from this process. Throws if it could not start. Needs no broker.
message::Submit make_submission(const Arguments& arguments, const Instance& instance);

}  // namespace rmgr::cli
