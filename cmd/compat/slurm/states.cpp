#include "cmd/compat/slurm/states.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/compat/slurm/dialect.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "exec/ownership.hpp"

namespace rmgr::compat::slurm {
namespace {

// The first ten are those that a job of ours can be in.
constexpr auto states = std::to_array<StateName>(
    {{"PD", "PENDING"},      {"R", "RUNNING"},       {"S", "SUSPENDED"},
     {"CG", "COMPLETING"},   {"CD", "COMPLETED"},    {"CA", "CANCELLED"},
     {"F", "FAILED"},        {"TO", "TIMEOUT"},      {"OOM", "OUT_OF_MEMORY"},
     {"NF", "NODE_FAIL"},    {"BF", "BOOT_FAIL"},    {"CF", "CONFIGURING"},
     {"DL", "DEADLINE"},     {"PR", "PREEMPTED"},    {"RD", "RESV_DEL_HOLD"},
     {"RF", "REQUEUE_FED"},  {"RH", "REQUEUE_HOLD"}, {"RQ", "REQUEUED"},
     {"RS", "RESIZING"},     {"RV", "REVOKED"},      {"SI", "SIGNALING"},
     {"SE", "SPECIAL_EXIT"}, {"SO", "STAGE_OUT"},    {"ST", "STOPPED"}});

std::string_view brief_state(const Entry& entry) {
    const JobRecord& job = entry.job;
    if (entry.is_running() && job.detail.value_or("").ends_with("is being cancelled")) return "CG";
    if (entry.is_running()) return job.state == JobState::paused ? "S" : "R";
    if (!has_ended(job.state)) return "PD";
    if (job.state != JobState::failed) return job.state == JobState::succeeded ? "CD" : "CA";
    if (job.reason == Reason::timeout || job.reason == Reason::cpu_time) return "TO";
    if (job.reason == Reason::lost) return "NF";
    return job.reason == Reason::out_of_memory ? "OOM" : "F";
}

}  // namespace

std::optional<NamedId> parse_id(std::string_view text) try {
    text = text.substr(0, text.find('.'));
    const std::size_t mark = text.find('_');
    const auto id = parse_integer(text.substr(0, mark));
    if (id < 1) return std::nullopt;
    if (mark == std::string_view::npos || text.substr(mark) == "_*") return NamedId{*id};
    std::string tasks{text.substr(0, text.find('%')).substr(mark + 1)};
    std::erase_if(tasks, [](char byte) { return byte == '[' || byte == ']'; });
    return NamedId{*id, Numbering::parse(tasks)};
} catch (const Error&) {
    return std::nullopt;
}

Words ids_in(std::string_view list) {
    Words ids;
    for (bool inside = false; const std::string& item : list_items(list)) {
        inside ? ids.back() += ',' + item : ids.emplace_back(item);
        inside =
            ids.back().find('[') != std::string::npos && ids.back().find(']') == std::string::npos;
    }
    return ids;
}

std::optional<Found> look_up(Client& client, const NamedId& named) {
    auto job = job_up_to(client, named.id);
    if (!job) return std::nullopt;
    if (job->id == named.id) return Found{std::move(*job), named.tasks};
    const Position position = named.id - job->id.value();
    if (job->dialect != dialect || !job->array || position > job->tasks.total) return std::nullopt;
    const TaskId task = Numbering::parse(*job->array).number_at(position);
    return Found{std::move(*job), named.tasks.value_or(Numbering::parse(std::to_string(task)))};
}

Selector select_ids(Client& client, const Words& words) {
    Selector select;
    for (const std::string& word : words) {
        for (const std::string& id : ids_in(word)) {
            const auto named = parse_id(id);
            if (!named) throw Error{ErrorKind::usage, "Invalid job id " + printable(id)};
            if (const auto found = look_up(client, *named))
                add_to(select, found->job, found->tasks);
        }
    }
    return settled(std::move(select));
}

std::string tasks_of(const Entry& entry) {
    if (entry.waiting.empty()) return entry.job.task ? std::to_string(*entry.job.task) : "N/A";
    Words parts;
    for (const auto& [first, last, step] : entry.waiting_numbers()) {
        parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
        if (first != last && step > 1) parts.back() += fmt::format(":{}", step);
    }
    const auto& most = entry.job.rules.max_running;
    return join(parts, ",") + (most ? fmt::format("%{}", *most) : "");
}

std::string id_of(const Entry& entry) {
    if (!entry.job.array) return std::to_string(entry.id());
    return entry.waiting.empty() ? fmt::format("{}_{}", entry.id(), tasks_of(entry))
                                 : fmt::format("{}_[{}]", entry.id(), tasks_of(entry));
}

JobId raw_id_of(const Entry& entry) {
    return entry.job.serial.value_or(entry.id());
}

StateName state_of(const Entry& entry) {
    return *std::ranges::find(states, brief_state(entry), &StateName::brief);
}

std::string reason_of(const Entry& entry) {
    const JobRecord& job = entry.job;
    const std::string_view state = brief_state(entry);
    if (job.state == JobState::skipped) return "DependencyNeverSatisfied";
    if (state == "F") return job.reason == Reason::launch ? "JobLaunchFailure" : "NonZeroExitCode";
    if (state == "TO") return "TimeLimit";
    if (state == "OOM") return "OutOfMemory";
    if (state != "PD") return "None";
    if (job.state != JobState::pending) return "JobHeldUser";
    const std::string why = job.detail.value_or("");
    if (job.rules.begin > wall_time() || job.retry_at) return "BeginTime";
    if (why.starts_with("runs at most")) return "JobArrayTaskLimit";
    return entry.awaits_jobs() ? "Dependency" : "Resources";
}

std::string exit_code_of(const Entry& entry) {
    return fmt::format("{}:{}",
                       entry.job.exit_code.value_or(
                           entry.job.state == JobState::failed && !entry.job.signal ? 1 : 0),
                       entry.job.signal.value_or(0));
}

std::string dependencies_of(const Entry& entry) {
    Words parts;
    for (const Dependency& parent : entry.job.rules.dependencies) {
        const auto name =
            name_list("afterok", "afterany", "afternotok", "aftercorr", "after", "afternotok")
                .at(static_cast<std::size_t>(parent.condition));
        parts.push_back(fmt::format("{}:{}{}", name, parent.job,
                                    parent.task ? fmt::format("_{}", *parent.task) : ""));
    }
    return parts.empty() || brief_state(entry) != "PD"
               ? "(null)"
               : join(parts, entry.job.rules.any_dependency ? "?" : ",");
}

std::int64_t cpus_of(const Entry& entry) {
    return entry.job.limits.cpus * entry.job.request.node_count;
}

std::string resources_of(const Entry& entry) {
    const Request& request = entry.job.request;
    return fmt::format(
        "cpu={}{}{},node={}", cpus_of(entry),
        request.gpus > 0 ? fmt::format(",gres/gpu={}", request.gpus * request.node_count) : "",
        request.memory ? ",mem=" + memory_text(*request.memory * request.node_count) : "",
        request.node_count);
}

std::string nodes_of(const Entry& entry) {
    return printable(join(entry.job.nodes, ","));
}

Filter::Filter(const Options& options)
    : names_(options.items("name")),
      users_(options.items("user")),
      queues_(options.items("partition")),
      accounts_(options.items("account")),
      nodes_(expand_hosts(options.value("nodelist").value_or(""))),
      has_states_(options.has("states")) {
    for (std::string& user : users_) {
        if (const auto id = parse_integer(user)) user = user_name_of(static_cast<uid_t>(*id));
    }
    if (options.has("me")) users_ = {own_user_name()};
    for (const std::string& word : options.items("states")) {
        const std::size_t before = states_.size();
        for (const auto& [brief, full] : states) {
            if (std::ranges::count(
                    std::array{lower_case(brief), lower_case(full), std::string{"all"}},
                    lower_case(word)) > 0)
                states_.emplace_back(brief);
        }
        if (states_.size() == before)
            throw Error{ErrorKind::usage, "Invalid job state specified: " + printable(word),
                        "give some of PENDING, RUNNING, COMPLETED and the like, or all"};
    }
}

bool Filter::is_empty() const {
    return names_.empty() && users_.empty() && queues_.empty() && accounts_.empty() &&
           nodes_.empty() && !has_states_;
}

void Filter::narrow(Selector& select) const {
    if (names_.size() == 1) select.name = names_.front();
    if (users_.size() == 1) select.user = users_.front();
}

bool Filter::passes_but_for_state(const JobRecord& job) const {
    // A client asks for the partition that it named, which the job may have fallen back from.
    const bool fell_back = std::ranges::any_of(queues_, [&](const std::string& name) {
        return allows(list_items(find_variable(job.tags, "queues").value_or("?")), name);
    });
    return allows(names_, job.name) && allows(users_, job.user) &&
           (allows(queues_, job.queue) || fell_back) && allows(accounts_, job.account.value_or(""));
}

bool Filter::passes(const Entry& entry) const {
    return passes_but_for_state(entry.job) && allows(states_, brief_state(entry)) &&
           (nodes_.empty() || std::ranges::find_first_of(nodes_, entry.job.nodes) != nodes_.end());
}

std::string brief_time(Duration duration) {
    const std::int64_t seconds = seconds_of(duration);
    if (seconds >= 86'400) return full_time(duration);
    if (seconds >= 3600)
        return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
}

std::string full_time(Duration duration) {
    const std::int64_t seconds = seconds_of(duration);
    return fmt::format("{}{:02}:{:02}:{:02}",
                       seconds >= 86'400 ? fmt::format("{}-", seconds / 86'400) : "",
                       seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

std::string moment_text(std::optional<WallTime> time, std::string_view otherwise) {
    return time ? local_text(*time, "%FT%T") : std::string{otherwise};
}

std::string memory_text(std::optional<Bytes> size) {
    if (!size) return "0";
    return *size % gib == 0 ? fmt::format("{}G", *size / gib) : fmt::format("{}M", *size / mib);
}

}  // namespace rmgr::compat::slurm
