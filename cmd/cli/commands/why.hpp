#pragma once

#include <string>

#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// What `rmgr why` says of a job or task.
std::string why_text(Client& client, const JobRecord& job, const Screen& screen);

}  // namespace rmgr::cli
