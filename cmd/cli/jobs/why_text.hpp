// Explains why a job is waiting, for `why` and `top`.
#pragma once

#include <string>

#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr::cli {

std::string why_text(Client& client, const JobRecord& job, const Screen& screen);

}  // namespace rmgr::cli
