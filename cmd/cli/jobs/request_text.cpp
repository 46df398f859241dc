#include "cmd/cli/jobs/request_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cmd/cli/jobs/job_text.hpp"
#include "core/base/text.hpp"
#include "core/job/dependency.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t most_dependencies_shown = 10;

std::string processors_text(const Request& request) {
    if (request.exclusive) return "the whole machine";
    std::string text = counted(request.cpus, "CPU");
    if (request.cores) text = counted(*request.cores, "whole core");
    if (request.bind) {
        text =
            request.bind_count
                ? counted(*request.bind_count, fmt::format("whole {} unit", name_of(*request.bind)))
                : fmt::format("{} in whole {} units", text, name_of(*request.bind));
    }
    return request.within ? fmt::format("{} within one {} unit", text, name_of(*request.within))
                          : text;
}

std::string cpu_limit_text(const JobRecord& job) {
    const std::string cpus = counted(job.limits.cpus, "CPU");
    if (job.request.pins()) {
        return fmt::format("{}, pinned: it runs only there, and no other job does", cpus);
    }
    return job.limits.cpu_limit == CpuLimit::hard
               ? cpus + ", hard: it cannot use more, even on an idle machine"
               : cpus + ", soft: it may use more while the machine has idle CPUs";
}

std::string cpu_time_text(const JobRecord& job) {
    const bool by_budget = job.limits.cpu_time != job.request.cpu_time;
    return fmt::format("{} of CPU time in all its processes{}; then it is ended",
                       duration_text(job.limits.cpu_time),
                       by_budget ? " (cpu_budget: the time limit times its CPUs)" : "");
}

std::string dependency_text(const Dependency& dependency) {
    const std::string parent = parent_name(dependency);
    switch (dependency.condition) {
        case Condition::after: return fmt::format("after {} has succeeded", parent);
        case Condition::after_any: return fmt::format("after {} has ended, in any way", parent);
        case Condition::after_failure: return fmt::format("after {} has failed", parent);
        case Condition::after_no_success:
            return fmt::format("after {} has ended without success", parent);
        case Condition::after_start: return fmt::format("after {} has started", parent);
        case Condition::after_each: break;
    }
    return fmt::format("each task after the same task of job {} has succeeded", dependency.job);
}

std::string endings_text(std::vector<std::string> endings) {
    for (std::string& word : endings)
        word = printable(RangeSet::from_text(word) ? fmt::format("exit code {}", word)
                                                   : in_quotes(word));
    return join(endings, " or ");
}

bool has_flag(const JobRecord& job, EfficiencyFlag flag) {
    return std::ranges::count(job.efficiency.flags, flag) > 0;
}

std::string cpu_efficiency_text(const JobRecord& job, double share) {
    std::string text =
        fmt::format("{} of {}", percent_text(share), counted(job.limits.cpus, "CPU"));
    const bool low = has_flag(job, EfficiencyFlag::cpu_low);
    if (!low && !has_flag(job, EfficiencyFlag::cpu_high)) return text;
    const double used = std::ceil(share * static_cast<double>(job.limits.cpus) - 0.1);
    return fmt::format("{}: far {} than it asked for; --cpus {:.0f} would fit", text,
                       low ? "less" : "more", std::max(used, 1.0));
}

std::string memory_efficiency_text(const JobRecord& job, double share) {
    std::string text =
        fmt::format("{} of {} of memory", percent_text(share), size_text(job.limits.memory));
    const bool low = has_flag(job, EfficiencyFlag::memory_low);
    if (!low && !has_flag(job, EfficiencyFlag::memory_high)) return text;
    return fmt::format(
        "{}: far {} than it asked for; --mem {} would fit", text, low ? "less" : "more",
        format_size(memory_for_peak(job.usage.peak_memory.value_or(0), largest_size)));
}

}  // namespace

std::string use_text(const Counts& use) {
    std::vector<std::string> parts;
    for (const auto& [name, count] : use) {
        parts.push_back(fmt::format("{}={}", printable(name), count));
    }
    return join(parts, ", ");
}

std::string request_text(const Request& request) {
    std::vector<std::string> parts{processors_text(request)};
    if (request.memory) {
        parts.push_back(format_size(*request.memory) + " of memory" +
                        (request.memory_auto ? " (auto)" : ""));
    }
    if (request.gpus > 0) {
        const std::string cards = counted(
            request.gpus, request.gpu_model ? printable(*request.gpu_model) + " GPU" : "GPU");
        parts.push_back(request.gpu_memory
                            ? fmt::format("{} on {}{}", format_size(*request.gpu_memory),
                                          request.gpus > 1 ? "each of " : "", cards)
                            : cards);
    }
    if (!request.use.empty()) parts.push_back(use_text(request.use));
    if (request.node_count > 1)
        parts.push_back(fmt::format("on each of {} nodes", request.node_count));
    if (request.site) parts.push_back("at " + printable(*request.site));
    return join(parts, ", ");
}

std::string grant_text(const Grant& grant) {
    std::vector<std::string> parts{counted(grant.cpus, "CPU")};
    if (grant.pinned) {
        parts.back() +=
            fmt::format(" ({}) on {}", grant.pinned->text(), counted(grant.cores, "core"));
    }
    if (grant.memory || grant.memory_nodes) {
        parts.push_back(grant.memory ? format_size(*grant.memory) + " of memory" : "memory");
        if (grant.memory_nodes) parts.back() += " from NUMA node " + grant.memory_nodes->text();
    }
    for (const std::string& gpu : grant.gpus) {
        parts.push_back(fmt::format("{}GPU {}",
                                    grant.gpu_memory ? format_size(*grant.gpu_memory) + " on " : "",
                                    printable(gpu)));
    }
    if (!grant.use.empty()) parts.push_back(use_text(grant.use));
    return fmt::format("{}: {}", printable(grant.node), join(parts, ", "));
}

std::vector<std::string> limit_lines(const JobRecord& job) {
    const Limits& limits = job.limits;
    std::vector<std::string> lines{cpu_limit_text(job)};
    if (limits.memory) {
        lines.push_back(fmt::format("{} of memory, swap included; beyond that it is killed{}",
                                    format_size(*limits.memory),
                                    job.request.memory_auto ? ", and queued again with more" : ""));
    } else {
        lines.emplace_back("no memory limit");
    }
    if (limits.time) {
        lines.push_back(fmt::format("{} of running; then it gets SIGTERM, and SIGKILL {} later",
                                    format_duration(*limits.time), format_duration(limits.grace)));
    } else {
        lines.emplace_back("no time limit");
    }
    if (limits.warn_signal) {
        lines.push_back(fmt::format("{} warns {} {} before the time limit",
                                    signal_name(*limits.warn_signal),
                                    limits.warn_reach == SignalReach::ranks ? "its ranks" : "it",
                                    duration_text(limits.warn_before)));
    }
    if (limits.cpu_time) lines.push_back(cpu_time_text(job));
    if (limits.processes) {
        lines.push_back(
            fmt::format("{} processes and threads; no more can be started", *limits.processes));
    }
    return lines;
}

std::vector<std::string> rule_lines(const JobRecord& job) {
    const Rules& rules = job.rules;
    std::vector<std::string> lines;
    for (const Dependency& dependency : rules.dependencies) {
        if (lines.size() == most_dependencies_shown) {
            lines.push_back(fmt::format("and after {} more; --json lists them",
                                        rules.dependencies.size() - most_dependencies_shown));
            break;
        }
        lines.push_back((rules.any_dependency && !lines.empty() ? "or " : "") +
                        dependency_text(dependency));
    }
    if (rules.begin) lines.push_back("not before " + local_time(*rules.begin));
    if (rules.priority != 0) lines.push_back(fmt::format("with priority {}", rules.priority));
    if (rules.max_running) {
        lines.push_back(fmt::format("at most {} at a time", counted(*rules.max_running, "task")));
    }
    if (rules.retries > 0) {
        const Duration delay = rules.retry_delay.value_or(first_back_off);
        lines.push_back(
            fmt::format("again after {}, up to {}, after a delay of {}",
                        rules.retry_on.empty() ? "a failure" : endings_text(rules.retry_on),
                        counted(rules.retries, "time"), format_duration(delay)));
        if (rules.retries > 1 && delay > Duration::zero() && delay < longest_back_off) {
            lines.back() += " that doubles up to " + format_duration(longest_back_off);
        }
    }
    if (!rules.hold_on.empty())
        lines.push_back("only once released, after " + endings_text(rules.hold_on));
    return lines;
}

std::vector<std::string> efficiency_lines(const JobRecord& job) {
    std::vector<std::string> lines;
    if (const auto share = job.efficiency.cpu) lines.push_back(cpu_efficiency_text(job, *share));
    if (const auto share = job.efficiency.memory) {
        lines.push_back(memory_efficiency_text(job, *share));
    }
    for (const Grant& grant : job.allocation) {
        if (!grant.gpu_idle) continue;
        lines.push_back("a GPU is booked, but has been idle for " + duration_text(grant.gpu_idle));
    }
    return lines;
}

}  // namespace rmgr::cli
