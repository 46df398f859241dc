#pragma once

#include <string>

#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// What `rmgr show` says of a job or task.
std::string show_text(Client& client, JobRecord job, const Screen& screen);

}  // namespace rmgr::cli
