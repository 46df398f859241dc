// Describes a job in full, for `show` and `top`.
#pragma once

#include <string>

#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

std::string show_text(Client& client, JobRecord job, const Screen& screen);

}  // namespace rmgr::cli
