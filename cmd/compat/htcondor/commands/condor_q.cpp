// Implements `condor_q` and `condor_history`.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/changes.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/htcondor/commands/commands.hpp"
#include "cmd/compat/htcondor/query.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::htcondor {
namespace {

using Ads = std::vector<Ad>;

Ads find_ads(Client& client, const Query& query, const Selector& all,
             const std::function<bool(const Entry&)>& takes) {
    std::map<std::pair<JobId, std::int64_t>, Ad> found;
    const auto gather = [&](const Selector& select) {
        for_each_entry(client, select, Tasks::each, [&](const Entry& entry) {
            if (!takes(entry)) return;
            Ad ad = ad_of(entry);
            if (entry.job.detail && !has_ended(entry.job.state))
                ad.set("WaitReason", *entry.job.detail);
            if (query.passes(ad))
                found.emplace(std::pair{entry.id(), process_of(entry)}, std::move(ad));
        });
    };
    if (query.operands.empty()) gather(all);
    for (const std::string& word : query.operands) {
        const JobName name{word};
        if (Selector select{.ended = name.cluster ? std::nullopt : all.ended};
            name.narrow(client, select))
            gather(normalized(select));
    }
    Ads ads;
    ads.reserve(found.size());
    for (auto& entry : found) ads.push_back(std::move(entry.second));
    return ads;
}

void keep_first(Ads& ads, const Query& query) {
    for (const char* name : {"limit", "match"}) {
        if (const auto most = query.value(name))
            ads.resize(
                std::min(ads.size(), static_cast<std::size_t>(parse_number(*most, 0, most_tasks))));
    }
}

std::string date_of(const Ad& ad, std::string_view name) {
    const WallTime time{std::chrono::seconds{ad.number(name)}};
    // strftime pads only on the left, and a space after the slash would add a column.
    return fmt::format("{:5} {}", local_time(time, "%_m/%-d"), local_time(time, "%R"));
}

std::string run_time_of(const Ad& ad) {
    const std::int64_t seconds = ad.number("RemoteWallClockTime");
    return fmt::format("{:3}+{}", seconds / seconds_in_a_day, clock_text(seconds));
}

char letter_of(const Ad& ad) {
    return std::string_view{"UIRXCH>S"}.at(static_cast<std::size_t>(ad.number("JobStatus")));
}

std::int64_t count_of(std::span<const Ad> ads, Status status) {
    return std::ranges::count(ads, static_cast<std::int64_t>(status),
                              [](const Ad& ad) { return ad.number("JobStatus"); });
}

std::string totals(std::string_view whose, const TaskCounts& counts) {
    return fmt::format(
        "Total for {}: {} jobs; {} completed, {} removed, {} idle, {} running, {} held, {} "
        "suspended",
        whose, counts.total, counts.succeeded, counts.cancelled, counts.pending, counts.running,
        counts.held, counts.paused);
}

std::string footer(Client& client, const Ads& ads) {
    const TaskCounts everybody = unfinished_tasks(client);
    const TaskCounts shown{.total = std::ssize(ads),
                           .held = count_of(ads, Status::held),
                           .pending = count_of(ads, Status::idle),
                           .running = count_of(ads, Status::running),
                           .paused = count_of(ads, Status::suspended),
                           .succeeded = count_of(ads, Status::completed),
                           .cancelled = count_of(ads, Status::removed)};
    return fmt::format("{} \n{}\n\n", totals("query", shown), totals("all users", everybody));
}

std::string batches(const Ads& ads) {
    std::size_t owner_width = 5;
    std::size_t name_width = 10;
    for (const Ad& ad : ads) {
        owner_width = std::max(owner_width, ad.text("Owner").size());
        name_width = std::max(name_width, ad.text("JobBatchName").size());
    }
    const auto row = [&](const Words& cells) {
        return fmt::format("{:{}} {:{}} {:>12} {:>6} {:>6} {:>6} {:>6} {:>6} {}\n", cells[0],
                           owner_width, cells[1], name_width, cells[2], cells[3], cells[4],
                           cells[5], cells[6], cells[7], cells[8]);
    };
    std::string text = row(
        {"OWNER", "BATCH_NAME", "SUBMITTED", "DONE", "RUN", "IDLE", "HOLD", "TOTAL", "JOB_IDS"});
    for (std::span rest{ads}; !rest.empty();) {
        const Ad& first = rest.front();
        const std::span own{rest.begin(), std::ranges::find_if(rest, [&](const Ad& ad) {
                                return ad.text("ClusterId") != first.text("ClusterId");
                            })};
        rest = rest.subspan(own.size());
        const auto cell = [](std::int64_t count) {
            return count == 0 ? "_" : std::to_string(count);
        };
        const std::string name = first.text("JobBatchName");
        text += row({first.text("Owner"), name.empty() ? "ID: " + first.text("ClusterId") : name,
                     date_of(first, "QDate"),
                     cell(first.number("TotalSubmitProcs") - std::ssize(own) +
                          count_of(own, Status::completed)),
                     cell(count_of(own, Status::running)), cell(count_of(own, Status::idle)),
                     cell(count_of(own, Status::held)), first.text("TotalSubmitProcs"),
                     fmt::format("{}.{}{}", first.text("ClusterId"), first.text("ProcId"),
                                 own.size() > 1 ? '-' + own.back().text("ProcId") : "")});
    }
    return text;
}

std::string rows(const Ads& ads, const Query& query) {
    std::string text = " ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD\n";
    if (query.has("hold")) text = " ID      OWNER          HELD_SINCE  HOLD_REASON\n";
    if (query.has("run")) text = " ID      OWNER            SUBMITTED     RUN_TIME HOST(S)\n";
    for (const Ad& ad : ads) {
        text += fmt::format("{:4}.{:<3} {} ", ad.number("ClusterId"), ad.number("ProcId"),
                            padded(ad.text("Owner"), 14));
        const std::string program = ad.text("Cmd");
        if (query.has("hold")) {
            text +=
                fmt::format("{} {}\n", date_of(ad, "EnteredCurrentStatus"), ad.text("HoldReason"));
        } else if (query.has("run")) {
            text += fmt::format("{} {} {}\n", date_of(ad, "QDate"), run_time_of(ad),
                                ad.text("RemoteHost"));
        } else {
            text += fmt::format("{} {} {}  {:<3} {:4.1f} {}\n", date_of(ad, "QDate"),
                                run_time_of(ad), letter_of(ad), ad.number("JobPrio"),
                                static_cast<double>(ad.number("MemoryUsage")),
                                trim(fmt::format("{} {}", program.substr(program.rfind('/') + 1),
                                                 ad.text("Args"))));
        }
    }
    return text;
}

std::string analysis(const Ads& ads) {
    std::string text;
    for (const Ad& ad : ads) {
        const std::string why =
            ad.text("HoldReason").empty() ? ad.text("WaitReason") : ad.text("HoldReason");
        text += fmt::format("{:03}.{:03}:  {}\n", ad.number("ClusterId"), ad.number("ProcId"),
                            why.empty() ? "Job is running." : why);
    }
    return text;
}

int condor_q(const Arguments& arguments) {
    const Query query{arguments,
                      "nob|atch ba|tch ho|ld hel|d r|un id|le tot|als all|users g|lobal "
                      "s|ubmitter= dag lim|it= an|alyze be|tter-analyze"};
    TargetInstance target = query.target();
    const Selector all{
        .user = query.value("submitter"),
        .ended = false,
        .own = !query.has("allusers") && !query.has("global") && !query.has_constraint()};
    Ads ads = find_ads(target.client(), query, all, [&](const Entry& entry) {
        const Status status = status_of(entry);
        if (query.has("hold") || query.has("held")) return status == Status::held;
        if (query.has("run") || query.has("idle"))
            return status == (query.has("run") ? Status::running : Status::idle);
        return !has_ended(entry.job.state) || entry.tag("stays").has_value();
    });
    keep_first(ads, query);
    if (query.print(ads)) return exit_done;
    std::string text = fmt::format("\n\n-- Schedd: {} : <rmgr> @ {}\n", printable(host_name()),
                                   local_time(wall_time(), "%D %T"));
    if (query.has("analyze") || query.has("better-analyze")) {
        text += analysis(ads) + '\n';
    } else if (!query.has("totals")) {
        text += (query.has("nobatch") || query.has("hold") || query.has("run") ? rows(ads, query)
                                                                               : batches(ads)) +
                '\n';
    }
    cli::print(text + footer(target.client(), ads));
    return exit_done;
}

int condor_history(const Arguments& arguments) {
    const Query query{arguments, "lim|it= m|atch= forw|ards ba|ckwards"};
    TargetInstance target = query.target();
    Ads ads = find_ads(target.client(), query, {.ended = true},
                       [](const Entry& entry) { return has_ended(entry.job.state); });
    if (!query.has("forwards")) std::ranges::reverse(ads);
    keep_first(ads, query);
    if (query.print(ads)) return exit_done;
    std::string text =
        " ID     OWNER          SUBMITTED   RUN_TIME     ST COMPLETED   CMD            \n";
    for (const Ad& ad : ads) {
        text += fmt::format("{:7} {} {} {} {}  {} {} {}\n",
                            fmt::format("{}.{}", ad.number("ClusterId"), ad.number("ProcId")),
                            padded(ad.text("Owner"), 14), date_of(ad, "QDate"), run_time_of(ad),
                            letter_of(ad), date_of(ad, "CompletionDate"), ad.text("Cmd"),
                            ad.text("Args"));
    }
    cli::print(text);
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::htcondor

namespace rmgr::compat {

cli::Command condor_q_command() {
    return foreign_command(
        "[CLUSTER[.PROC]|USER...]",
        "Lists unfinished jobs as HTCondor would: in batches, or with -nobatch, -hold, -run, -af, "
        "-format, -long or -json. -constraint selects jobs by an expression, and -analyze says why "
        "they wait.",
        {"rmgr condor_q -af:j JobStatus RemoteHost", "Print two attributes of each job"},
        htcondor::condor_q);
}

cli::Command condor_history_command() {
    return foreign_command(
        "[CLUSTER[.PROC]|USER...]",
        "Lists ended jobs, the newest first. It takes -limit, and the -constraint, -af, -format, "
        "-long and -json of condor_q.",
        {"rmgr condor_history 12 -af ExitCode", "Show how the jobs of cluster 12 ended"},
        htcondor::condor_history);
}

}  // namespace rmgr::compat
