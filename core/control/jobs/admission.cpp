#include "core/control/jobs/admission.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/base/text.hpp"
#include "core/control/jobs/fit.hpp"
#include "core/control/jobs/producers.hpp"
#include "core/control/jobs/task_order.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/given_variables.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/pool/obstacle.hpp"

namespace rmgr::control {
namespace {

constexpr std::size_t max_token_size = 128;
constexpr std::size_t max_jobs_per_request = 10'000;

void check_token_and_context(const std::string& token, Context& context) {
    if (token.size() > max_token_size) {
        throw Error{ErrorKind::usage, "the token is too long",
                    fmt::format("the limit is {} bytes", max_token_size)};
    }
    validate(context);
    drop_own_variables(context.environment);
}

bool concerns(const Limitation& limitation, const Request& request) {
    return (limitation.topic == "memory" && request.memory) ||
           (limitation.topic == "cpu_limit" && request.cpu_limit == CpuLimit::hard);
}

// Each refusal is stored as the job's index, a space, and an encoded Failure.
message::SubmittedMany reply_from(const Receipt& receipt, const Codec& codec) {
    message::SubmittedMany reply{receipt.first_id};
    for (const std::string& refusal : receipt.refusals) {
        const std::size_t space = refusal.find(' ');
        const auto cause = codec.decode<message::Failure>(refusal.substr(space + 1));
        reply.refusals.push_back(
            {parse_integer(refusal.substr(0, space)).value_or(0), cause.error().line(), cause});
    }
    return reply;
}

}  // namespace

void Admission::require_fit(const Request& asked, const JobSpec& spec, const std::string& user) {
    if (state_->cluster().pending().could_start(owner_of(spec, user), asked)) return;
    const Pool& pool = state_->cluster().pool();
    // An instance with no CPUs at all is only meant to queue jobs.
    const auto objections = site_objections(asked, spec, state_->config());
    if (!has_cpus(pool) || !objections) return;
    // A machine that meets the job's constraints may still join.
    Request request = for_any_machine(asked);
    if (!state_->config().pool.listen && pool.nodes().size() == 1)
        request.node_count = asked.node_count;
    if (const auto obstacle = never_fits(pool, request)) {
        const auto missing =
            std::ranges::find(local_machine().not_enforced, "gpu", &Limitation::topic);
        if (missing != local_machine().not_enforced.end() && request.gpus > 0 &&
            never_fits(pool, {.gpus = request.gpus, .gpu_model = request.gpu_model})) {
            throw Error{ErrorKind::refused, obstacle->problem + "; " + missing->problem,
                        missing->remedy};
        }
        throw Error{ErrorKind::refused,
                    obstacle->problem + (objections->empty() ? "" : "; ") + join(*objections, "; "),
                    obstacle->remedy};
    }
    check_size(request, spec, state_->config().policies, pool);
}

JobStatus Admission::parent_of(const Dependency& dependency) {
    if (auto status = state_->storage().status_of(dependency.job)) return std::move(*status);
    throw Error{ErrorKind::not_found,
                fmt::format("there is no job {} to depend on", dependency.job),
                "'rmgr queue --all' lists the jobs"};
}

// The last dependency always stays, so that the job is skipped if none can be met.
void Admission::drop_doomed_alternatives(JobSpec& spec) {
    std::vector<Dependency>& all = spec.rules.dependencies;
    std::size_t left = all.size();
    std::erase_if(all, [&](const Dependency& dependency) {
        const bool drops =
            left > 1 && !doomed_by(dependency, spec.numbering(), parent_of(dependency)).empty();
        left -= drops ? 1 : 0;
        return drops;
    });
}

TaskNotes Admission::notes_for(std::vector<message::OwnRequest> own, const Submission& submission) {
    const JobSpec& spec = submission.spec;
    TaskNotes notes;
    for (auto& [tasks, request] : own) {
        if (std::ssize(notes) + tasks.size() > max_tasks_with_own_request ||
            tasks.shared_with(spec.numbering().all()) != tasks) {
            throw Error{ErrorKind::usage,
                        "too many tasks ask for other resources than the first task",
                        fmt::format("the limit is {}; submit the array in several parts",
                                    max_tasks_with_own_request)};
        }
        request.time_limit = queue_of(spec, state_->config().policies).time_for(request.time_limit);
        complete_request(request, spec, submission.user);
        check_time(request, spec, state_->config().policies);
        require_fit(request, spec, submission.user);
        tasks.for_each(
            [&, &completed = request](Position position) { notes[position].request = completed; });
    }
    return notes;
}

void Admission::prepare(const User& user, JobSpec& spec) {
    user.check_job(spec);
    if (spec.rules.priority > 0) permissions_->require(user, Permission::raise_priority);
    assign_queue(spec, user);
    complete(spec);
    // The job's tasks must be known before any dependency is checked against them.
    for (const Dependency& dependency : spec.rules.dependencies) {
        if (dependency.condition != Condition::after_each || spec.array) continue;
        if (const Numbering tasks = parent_of(dependency).numbering; tasks != Numbering{})
            spec.array = tasks.text();
    }
    for (const Dependency& dependency : spec.rules.dependencies) {
        if (dependency.follows_tasks() || state_->cluster().find(dependency.job) == nullptr)
            check_dependency(dependency, spec.numbering(), parent_of(dependency));
    }
    if (spec.rules.any_dependency) drop_doomed_alternatives(spec);
    check_parameters(spec);
    check_task_order(spec, user.name(), *state_);
    complete_request(spec.request, spec, user.name());
}

Submission Admission::new_submission(const User& user, std::optional<JobId> submitted_by,
                                     const std::optional<std::string>& log_folder) const {
    const std::string folder = log_folder.value_or("");
    const bool has_own_logs = state_->is_shared() || user.remote();
    if (has_own_logs && (!folder.starts_with('/') || folder.size() > longest_path ||
                         folder.find('\0') != std::string::npos))
        throw Error{ErrorKind::usage, "the job has no folder for its logs",
                    "set HOME or XDG_STATE_HOME to an absolute path"};
    return {.uid = user.id(),
            .user = user.name(),
            .submitted_by = submitted_by,
            .submitted_at = state_->now().wall,
            .log_folder = has_own_logs ? log_folder : std::nullopt,
            .origin = user.remote() ? std::optional{user.node()} : std::nullopt};
}

std::vector<std::string> Admission::limit_warnings(const Context& context) const {
    std::vector<std::string> warnings =
        state_->host().limit_warnings(context.soft_limits, local_machine().hard_limits);
    // The remedy in these warnings, a restart from the user's shell, works only on a personal
    // instance.
    for (std::string& warning : warnings) {
        if (state_->is_shared()) warning.erase(warning.find(';'));
    }
    return warnings;
}

Submission Admission::prepare(const User& user, message::Submit& request) {
    check_token_and_context(request.token, request.context);
    Submission submission = new_submission(user, request.submitted_by, request.log_folder);
    if (!request.token.empty()) submission.token = request.token;
    submission.attachment = request.attachment;
    submission.spec = std::move(request.job);
    validate({request.given_variables});
    submission.given_variables = std::move(request.given_variables);
    submission.clean_environment = request.clean_environment;
    prepare(user, submission.spec);
    if (submission.attachment && submission.spec.array) {
        throw Error{ErrorKind::usage, "'rmgr run' runs one task, and cannot run an array",
                    "use 'rmgr submit --wait' for an array"};
    }
    return submission;
}

void Admission::check(const Submission& submission) {
    const Parameters& parameters = submission.spec.parameters;
    if (parameters.row_count > 0 &&
        !state_->storage().rows().complete(submission.token.value_or(""), parameters.row_count,
                                           parameters.column_names.size())) {
        throw Error{ErrorKind::protocol, "the rows of the array have not all arrived",
                    "submit it again"};
    }
    check_time(submission.spec.request, submission.spec, state_->config().policies);
    require_fit(submission.spec.request, submission.spec, submission.user);
    require_quota(submission.user);
    log_owners_.require_free(submission.spec, submission.origin.value_or(local_node),
                             [&](JobId id) { return state_->cluster().find(id) != nullptr; });
}

void Admission::require_quota(const std::string& user) const {
    const std::int64_t limit = state_->is_shared() ? state_->config().access.max_jobs : 0;
    if (limit > 0 && state_->cluster().job_count_of(user) >= limit) {
        throw Error{ErrorKind::refused,
                    fmt::format("you have {}, which is the limit set by access.max_jobs",
                                counted(limit, "unfinished job")),
                    "wait until some have ended, or use an array, which counts as one job"};
    }
}

bool Admission::use_script(const ScriptCopy& script, Submission& submission,
                           std::vector<std::string>& warnings) {
    validate(script, submission.spec.command);
    if (const auto parent = producer_of(script, submission.spec, *state_, submission.user)) {
        warnings.push_back(
            fmt::format("job {} may write {}, so that file is read when this job starts", *parent,
                        script.path.value_or("")));
        return false;
    }
    submission.script_path = script.path;
    submission.script_word = script.word;
    return true;
}

JobId Admission::add(const Submission& submission, ContextId context, bool held,
                     std::optional<ScriptId> script) {
    const JobSpec& spec = submission.spec;
    const JobId id = state_->storage().add_job(submission, context,
                                               held ? JobState::held : JobState::pending, script);
    state_->engine().submit(
        id, scheduling_spec_of(spec, submission.user, submission.attachment.has_value()), held);
    log_owners_.add(id, spec, submission.origin.value_or(local_node));
    if (state_->is_shared() && spec.rules.priority > 0)
        state_->add_event({.job = id,
                           .kind = EventKind::intervened,
                           .state = state_->history().state_of(id),
                           .detail = fmt::format("submit with priority {}", spec.rules.priority),
                           .by = submission.user});
    for (const Dependency& dependency : spec.rules.dependencies) {
        if (!dependency.follows_tasks() && state_->cluster().find(dependency.job) != nullptr)
            continue;
        state_->engine().skip(id, doomed_by(dependency, spec.numbering(), parent_of(dependency)),
                              why_skipped(dependency));
    }
    return id;
}

void Admission::warn(const Submission& submission, std::vector<std::string>& warnings) {
    const auto objections =
        site_objections(submission.spec.request, submission.spec, state_->config());
    if (!objections) return;
    const auto add_once = [&](const std::string& warning) {
        if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    };
    const auto add_warning = [&](const std::string& problem, const std::string& remedy) {
        add_once(problem + "; " + remedy);
    };
    const Pool& pool = state_->cluster().pool();
    std::ranges::for_each(constraint_warnings(submission.spec.request, pool), add_once);
    if (!has_cpus(pool) && !objections->empty()) {
        add_warning("the job waits: " + join(*objections, "; "),
                    "change the job with 'rmgr edit', or change a site in the config");
    } else if (!has_cpus(pool) && warnings.empty()) {
        if (const auto obstacle = never_fits(pool, {}))
            add_warning("the job waits: " + obstacle->problem, obstacle->remedy);
    }
    const bool is_alone = pool.nodes().size() == 1 && state_->config().sites.empty();
    for (const Limitation& limitation : local_machine().not_enforced) {
        if (local_machine().cpus > 0 && concerns(limitation, submission.spec.request))
            add_warning((is_alone ? "" : local_machine().name + ": ") + limitation.problem,
                        limitation.remedy);
        // The user may have turned on lingering, or a session may be held, since the worker looked.
        if (limitation.topic == "logout" && !submission.attachment &&
            !std::exchange(warned_of_logout_.edit(), true) && state_->host().ends_jobs_at_logout())
            add_warning(limitation.problem, limitation.remedy);
    }
}

message::Submitted Admission::submit(const User& user, message::Submit request) {
    if (const auto id = state_->storage().job_with_token(request.token)) return {id};
    Submission submission = prepare(user, request);
    message::Submitted reply;
    const bool has_script =
        request.script && use_script(*request.script, submission, reply.warnings);
    state_->require_disk();
    check(submission);
    TaskNotes notes = notes_for(std::move(request.own_requests), submission);
    Storage& storage = state_->storage();
    if (request.id) {
        if (*request.id <= storage.last_job()) return {};
        if (*request.id - storage.last_job() > message::most_ids_skipped)
            throw Error{ErrorKind::usage, "the requested job id is too far above the last one"};
        storage.retire_ids(*request.id - 1);
    }
    const JobId id = add(
        submission, storage.share_context(request.context), request.hold,
        has_script ? std::optional{storage.scripts().share(request.script->text)} : std::nullopt);
    if (submission.spec.serials && submission.spec.array)
        storage.retire_ids(id + submission.spec.numbering().size());
    if (!notes.empty() && state_->cluster().find(id) != nullptr)
        state_->engine().edit(id, std::nullopt, std::move(notes), "the requests of single tasks");
    reply.id = id;
    warn(submission, reply.warnings);
    std::ranges::move(limit_warnings(request.context), std::back_inserter(reply.warnings));
    return reply;
}

message::SubmittedMany Admission::submit(const User& user, message::SubmitMany request) {
    if (const auto receipt = state_->storage().receipt(request.token))
        return reply_from(*receipt, state_->codec());
    check_token_and_context(request.token, request.context);
    if (request.jobs.size() > max_jobs_per_request) {
        throw Error{ErrorKind::usage, "too many jobs in one message",
                    fmt::format("the limit is {}", max_jobs_per_request)};
    }
    state_->require_disk();

    Receipt receipt;
    std::vector<std::string> warnings;
    std::optional<ContextId> context;
    std::vector<std::optional<ScriptId>> scripts(request.scripts.size());
    validate({request.given_variables});
    Submission submission = new_submission(user, request.submitted_by, request.log_folder);
    submission.clean_environment = request.clean_environment;
    for (std::size_t index = 0; index < request.jobs.size(); ++index) {
        message::JobVariant& variant = request.jobs[index];
        const auto script = static_cast<std::size_t>(variant.script.value_or(-1));
        bool has_script = false;
        try {
            submission.spec = variant.job ? *variant.job : request.defaults;
            submission.spec.command = std::move(variant.command);
            submission.spec.serials = false;  // The ids of these jobs must follow each other.
            if (variant.name) submission.spec.name = std::move(*variant.name);
            submission.variables =
                std::move(variant.variables).value_or(std::vector<std::string>{});
            if (!submission.variables.empty()) validate({submission.variables});
            submission.given_variables =
                submission.variables.empty()
                    ? request.given_variables
                    : records_of_variables(submission.variables,
                                           state_->host().random_hex(salt_bytes));
            prepare(user, submission.spec);
            check(submission);
            submission.script_path.reset();
            has_script = script < scripts.size() &&
                         use_script(request.scripts[script], submission, warnings);
        } catch (const Error& error) {
            if (is_storage_failure(error)) throw;
            receipt.refusals.push_back(
                fmt::format("{} {}", index, state_->codec().encode(message::Failure::from(error))));
            continue;
        }
        if (!context) context = state_->storage().share_context(request.context);
        if (has_script && !scripts[script])
            scripts[script] = state_->storage().scripts().share(request.scripts[script].text);
        const JobId id = add(submission, *context, variant.hold.value_or(request.hold),
                             has_script ? scripts[script] : std::nullopt);
        if (receipt.first_id == 0) receipt.first_id = id;
        warn(submission, warnings);
    }
    if (context && !request.token.empty()) state_->storage().save_receipt(request.token, receipt);
    message::SubmittedMany reply = reply_from(receipt, state_->codec());
    reply.warnings = limit_warnings(request.context);
    std::ranges::move(warnings, std::back_inserter(reply.warnings));
    return reply;
}

}  // namespace rmgr::control
