#include "cmd/cli/view/job_card.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/view/job_text.hpp"
#include "cmd/cli/view/log_file.hpp"
#include "cmd/cli/view/table.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

constexpr off_t tail_bytes = 4 * kib;
constexpr std::ptrdiff_t tail_lines = 10;

std::string request_text(const Request& request) {
    std::vector<std::string> parts{counted(request.cpus, "CPU")};
    parts.push_back(request.memory ? format_size(*request.memory) + " of memory"
                                   : "no memory limit");
    parts.push_back(request.time_limit ? "at most " + format_duration(*request.time_limit)
                                       : "no time limit");
    return join(parts, ", ");
}

std::string usage_text(const JobRecord& job) {
    std::vector<std::string> parts;
    if (const auto time = time_run(job)) parts.push_back(format_duration(*time) + " running");
    if (job.usage.cpu) parts.push_back(format_duration(*job.usage.cpu) + " of CPU");
    if (job.usage.peak_memory) parts.push_back(size_text(job.usage.peak_memory) + " peak memory");
    return join(parts, ", ");
}

void add_state(Card& card, const JobRecord& job) {
    card.add("State", name_of(job.state), colour_of(job.state));
    if (job.state == JobState::failed) {
        card.add("Why", failure_cause(job));
        if (const auto remedy = failure_remedy(job)) card.add("Next", *remedy);
    } else if (job.detail) {
        card.add(job.state == JobState::pending ? "Why" : "Note", printable(*job.detail));
    }
    if (job.state == JobState::held && job.id) {
        card.add("Next", fmt::format("'rmgr release {}' lets it start", *job.id));
    }
}

// The last lines that hold text, each as a terminal would have left it.
std::vector<std::string> last_lines(std::string_view tail) {
    std::vector<std::string> lines;
    for (std::string_view line : split(tail, '\n')) {
        line = line.substr(0, line.find_last_not_of("\r \t") + 1);
        line.remove_prefix(line.rfind('\r') + 1);  // a progress bar's earlier states
        std::string text{line};
        std::ranges::replace(text, '\t', ' ');
        if (!text.empty()) lines.push_back(printable(text));
    }
    lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), tail_lines));
    return lines;
}

std::string error_lines(const JobRecord& job, const Screen& screen) {
    std::string tail = job.error_tail.value_or("");
    // After a failed launch, what the file holds is some earlier job's.
    if (job.error && job.reason != Reason::launch) {
        try {
            tail = LogFile{*job.error}.last_bytes(tail_bytes);
        } catch (const Error& error) {
            return fmt::format("\nNo error lines to show: {}\n", error.what());
        }
    }
    const std::vector<std::string> lines = last_lines(tail);
    if (lines.empty()) return {};
    return fmt::format("\n{}\n  {}\n", screen.paint("Last error lines", Colour::bold),
                       join(lines, "\n  "));
}

}  // namespace

std::string job_card(const JobRecord& job, const Screen& screen) {
    Card card{screen};
    if (job.id) card.add("Job", std::to_string(*job.id));
    card.add("Name", printable(job.name));
    if (job.id) add_state(card, job);
    card.add("Command", shell_line(job.command));
    card.add("Directory", printable(job.cwd));
    if (job.output) card.add("Output", printable(*job.output));
    if (job.error && job.error != job.output) card.add("Errors", printable(*job.error));
    card.add("Request", request_text(job.request));
    if (!job.id && job.detail) card.add("Problem", printable(*job.detail), Colour::red);
    if (const std::string used = usage_text(job); !used.empty()) card.add("Used", used);
    if (job.submitted_at) {
        card.add("Submitted",
                 fmt::format("{} by {}", local_time(*job.submitted_at), printable(job.user)));
    }
    if (job.started_at) {
        card.add("Started", fmt::format("{} on {}", local_time(*job.started_at),
                                        printable(join(job.nodes, ", "))));
    }
    if (job.ended_at) card.add("Ended", local_time(*job.ended_at));
    return card.text() + (job.state == JobState::failed ? error_lines(job, screen) : "");
}

}  // namespace rmgr::cli
