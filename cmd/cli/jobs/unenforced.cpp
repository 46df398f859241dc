#include "cmd/cli/jobs/unenforced.hpp"

#include "core/base/text.hpp"
#include "core/messages/tokens.hpp"

namespace rmgr::cli {

std::vector<std::string> unenforced_limits(Client& client, const JobRecord& job) {
    std::vector<std::string> problems;
    for (const auto& [topic, problem, remedy] :
         client.call(message::Unenforced{job.nodes}).problems) {
        if (topic == "cpu_limit" || (topic == "memory" && job.limits.memory) ||
            (topic == "pinning" && job.request.pins()) ||
            (topic == "processes" && job.limits.processes))
            problems.push_back(printable(problem));
    }
    return problems;
}

}  // namespace rmgr::cli
