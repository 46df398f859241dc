#include "cmd/cli/jobs/why_text.hpp"

#include <fmt/core.h>

#include "cmd/api/operations/job_queries.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/client/perform.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t most_blockers_shown = 10;

std::string time_text(WallTime time) {
    const auto left = std::chrono::round<std::chrono::seconds>(time - wall_time());
    return left.count() < 1 ? "now"
                            : fmt::format("{} (in {})", local_time(time), format_duration(left));
}

std::string blocker_text(const Blocker& blocker) {
    std::string text = fmt::format("job {} of {}", blocker.job, printable(blocker.user));
    std::vector<std::string> held;
    if (blocker.cpus > 0) held.push_back(counted(blocker.cpus, "CPU"));
    if (blocker.memory > 0) held.push_back(format_size(blocker.memory));
    if (blocker.gpus > 0) held.push_back(counted(blocker.gpus, "GPU"));
    if (held.empty()) return fmt::format("{}, {}", text, name_of(blocker.state));
    text += " holds " + join(held, ", ");
    if (blocker.preemptible) return text + ", and can be preempted";
    if (blocker.ends_by) return text + " until " + time_text(*blocker.ends_by) + " at most";
    return text + (blocker.state == JobState::paused ? ", and is paused" : ", with no time limit");
}

std::string headline(const JobRecord& job, const Explanation& answer) {
    if (has_ended(job.state) && job.state != JobState::succeeded) return outcome_line(job);
    const std::string subject = fmt::format("{} ({})", subject_of(job), printable(job.name));
    if (answer.cause == Cause::never_fits)
        return fmt::format("{} cannot start: {}", subject, printable(answer.detail.value_or("")));
    if (answer.detail) return fmt::format("{} {}", subject, printable(*answer.detail));
    return fmt::format("{} is not waiting: it {}", subject,
                       job.state == JobState::succeeded ? "has succeeded" : "is running");
}

std::string explanation_properties(const JobRecord& job, const Explanation& answer,
                                   const Screen& screen) {
    PropertyList properties{screen};
    if (answer.place)
        properties.add("Place", fmt::format("{} in queue {}", *answer.place, printable(job.queue)));
    if (answer.place && job.array)
        properties.add("", "this and the lines below describe the array's next task");
    std::string_view label = "Blocked by";
    const std::span blockers{answer.blockers};
    for (const Blocker& blocker : blockers.first(std::min(blockers.size(), most_blockers_shown)))
        properties.add(std::exchange(label, ""), blocker_text(blocker));
    if (blockers.size() > most_blockers_shown) properties.add("", "and more; --json lists them");
    label = "Ruled out";
    const std::span nodes{answer.ruled_out};
    for (const RuledOut& node : nodes.first(std::min(nodes.size(), 2 * most_blockers_shown)))
        properties.add(std::exchange(label, ""), printable(node.node + ' ' + node.reason));
    if (nodes.size() > 2 * most_blockers_shown) properties.add("", "and more; --json lists them");
    label = "Sites";
    for (const SiteProspect& site : answer.sites)
        properties.add(std::exchange(label, ""), printable(site.site + ' ' + site.detail));
    if (answer.estimated_start) {
        properties.add("Estimate", "it starts at about " + time_text(*answer.estimated_start));
    } else if (answer.cause == Cause::resources || answer.cause == Cause::order) {
        properties.add("Estimate", "none, because it is unknown when the blocking jobs will end");
    }
    if (answer.promised_start) {
        properties.add("Promised",
                       "later jobs that have a time limit may not delay its start past " +
                           time_text(*answer.promised_start));
    }
    for (const Remedy& remedy : answer.remedies) {
        properties.add(remedy.starts_now ? "To start now" : "Next",
                       fmt::format("{}  # {}", printable(remedy.command), remedy.effect));
    }
    if (answer.place && answer.remedies.empty() && answer.cause != Cause::starting)
        properties.add("To start now",
                       "not possible, even with a smaller request or a higher priority");
    return properties.text();
}

}  // namespace

std::string why_text(Client& client, const JobRecord& job, const Screen& screen) {
    const Explanation answer = perform(client, op::Explain{job});
    return headline(job, answer) + '\n' + explanation_properties(job, answer, screen);
}

}  // namespace rmgr::cli
