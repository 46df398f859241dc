// The `launch` command.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/job/command.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/submission.hpp"
#include "cmd/client/routed_connection.hpp"
#include "cmd/node/ranks/step_controller.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

std::vector<std::string> nodes_in(const Arguments& arguments) {
    const std::string names = variable("RM_NODES").value_or("");
    const std::vector<std::string_view> own = split(names, ',');
    std::vector<std::string> nodes;
    for (const std::string& list :
         arguments.has("node") ? arguments.values("node") : std::vector{names}) {
        for (const std::string_view node : split(list, ',')) {
            if (std::ranges::count(own, node) == 0)
                throw Error{ErrorKind::usage, in_quotes(node) + " is not a node of this job",
                            "its nodes are " + printable(names)};
            if (std::ranges::count(nodes, node) == 0) nodes.emplace_back(node);
        }
    }
    return nodes;
}

int launch(const Arguments& arguments) {
    own_attempt();
    const std::vector<std::string> nodes = nodes_in(arguments);
    const std::int64_t count = std::ssize(nodes);
    if (arguments.has("ranks") && arguments.has("per-node"))
        throw Error{ErrorKind::usage, "--ranks and --per-node cannot be combined",
                    "give one of them"};
    Step step = step_of(command_of(arguments), step_environment());
    step.size =
        count * parse_number(arguments.value("per-node").value_or("1"), 1, max_ranks_per_node);
    if (const auto ranks = arguments.value("ranks"))
        step.size = parse_number(*ranks, 1, count * max_ranks_per_node);
    return run_step(job_instance(), std::move(step), nodes);
}

}  // namespace

Command launch_command() {
    return {
        .operands = "[--] COMMAND [ARG...]",
        .description =
            "Inside a job, runs copies of COMMAND, called ranks, and waits for all of them. By "
            "default it starts one rank on each of the job's nodes. Each rank is confined with the "
            "job, and gets this command's directory and environment, with RM_RANK, RM_SIZE, "
            "RM_LOCAL_RANK and RM_NODE added. Their output is printed here, line by line. Rank 0 "
            "gets this command's input if it runs on this node.\n\n"
            "Programs built with MPICH, or another MPI that supports PMI-1, need no mpiexec. If a "
            "rank fails, the others are ended, and this command exits with that rank's code.",
        .options = {{"ranks", 'n', "N",
                     "Start N ranks in total, divided among the nodes in blocks"},
                    {"per-node", 0, "N", "Start N ranks on each node (default: 1)"},
                    {"node", 0, "NAME,...", "Use only these of the job's nodes"},
                    shell_option()},
        .examples = {{"rmgr run --nodes 2 rmgr launch hostname", "See which machines a job gets"},
                     {"rmgr submit -N 4 -c 8 rmgr launch --per-node 8 ./mpi-program",
                      "Run an MPI program with 32 ranks"}},
        .offer = Offer::program,
        .run = launch,
    };
}

}  // namespace rmgr::cli
