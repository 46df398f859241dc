#include "core/control/jobs/task_order.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/placeholders/pairing.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr::control {
namespace {

// The comparison is limited because the broker does nothing else meanwhile.
constexpr Position max_compared_tasks = 1000;
constexpr std::size_t max_compared_jobs = 8;

}  // namespace

void check_task_order(const JobSpec& spec, const std::string& user, State& state) {
    // Rows come only from the command line, which has already paired them.
    if (spec.dialect || spec.parameters.row_count > 0 || !needs_pairing(spec)) return;
    const Numbering tasks = spec.numbering();
    std::vector<TaskTable> tables;
    const auto add = [&](std::string owner, const JobSpec& job,
                         const std::optional<std::string>& token) {
        if (combinations(job.parameters) == 0) return;
        TaskTable& table = tables.emplace_back(TaskTable::of(std::move(owner), job));
        const Numbering numbering = job.numbering();
        for (Position place = 1; place <= std::min(tasks.size(), max_compared_tasks); ++place) {
            const TaskId number = tasks.number_at(place);
            if (const auto position = numbering.position_of(number))
                table.tasks[number] = state.storage().rows().values_of(job, token, *position);
        }
    };
    add("this job", spec, std::nullopt);
    for (const JobId id : followed_parents(spec.rules)) {
        if (tables.size() == max_compared_jobs || !state.history().array_counts(id)) continue;
        const Submission parent = state.storage().job(id).submission;
        if (parent.user == user) add(fmt::format("job {}", id), parent.spec, parent.token);
    }
    for (std::size_t other = 1; other < tables.size(); ++other) {
        const Pairing pairing{tables.front(), tables[other]};
        if (!spec.parameters.grid.empty()) pairing.require_common_values();
        pairing.require_by_number();
    }
}

}  // namespace rmgr::control
