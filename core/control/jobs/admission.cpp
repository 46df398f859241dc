#include "core/control/jobs/admission.hpp"

#include <fmt/core.h>

#include <algorithm>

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

constexpr std::size_t longest_token = 128;
constexpr std::size_t most_jobs_at_once = 10'000;

void check_envelope(const std::string& token, Context& context) {
    if (token.size() > longest_token) {
        throw Error{ErrorKind::usage, "the token is too long",
                    fmt::format("the limit is {} bytes", longest_token)};
    }
    validate(context);
    drop_own_variables(context.environment);
}

bool concerns(const Limitation& shortfall, const Request& request) {
    return (shortfall.topic == "memory" && request.memory) ||
           (shortfall.topic == "cpu_limit" && request.cpu_limit == CpuLimit::hard);
}

// A refusal is kept as its index, a space, and a Failure in JSON.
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
    // An instance with no CPUs at all is only meant to queue.
    const auto at_sites = objections_of_sites(asked, spec, state_->config());
    if (!has_cpus(pool) || !at_sites) return;
    // A machine that meets its terms may yet join.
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
                    obstacle->problem + (at_sites->empty() ? "" : "; ") + join(*at_sites, "; "),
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

// The last one stays, and has the job skipped.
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
        if (std::ssize(notes) + tasks.size() > most_tasks_set_apart ||
            tasks.shared_with(spec.numbering().all()) != tasks) {
            throw Error{ErrorKind::usage,
                        "too many tasks differ from the first in what they ask for",
                        fmt::format("the limit is {}; submit them in parts", most_tasks_set_apart)};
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
    for (const Dependency& dependency : spec.rules.dependencies) {
        if (!dependency.follows_tasks() && state_->cluster().find(dependency.job) != nullptr)
            continue;
        const JobStatus parent = parent_of(dependency);
        if (dependency.condition == Condition::after_each && !spec.array &&
            parent.numbering != Numbering{}) {
            spec.array = parent.numbering.text();
        }
        check_dependency(dependency, spec.numbering(), parent);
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
                    "set HOME or XDG_STATE_HOME to a full path"};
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
    // Their remedy, a restart from the user's shell, is a personal instance's.
    for (std::string& warning : warnings) {
        if (state_->is_shared()) warning.erase(warning.find(';'));
    }
    return warnings;
}

Submission Admission::prepare(const User& user, message::Submit& request) {
    check_envelope(request.token, request.context);
    Submission submission = new_submission(user, request.submitted_by, request.log_folder);
    if (!request.token.empty()) submission.token = request.token;
    submission.attachment = request.attachment;
    submission.spec = std::move(request.job);
    validate({request.given_variables});
    submission.given_variables = std::move(request.given_variables);
    submission.clean_environment = request.clean_environment;
    prepare(user, submission.spec);
    if (submission.attachment && submission.spec.array) {
        throw Error{ErrorKind::usage, "'rmgr run' runs one task",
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
    const std::int64_t most = state_->is_shared() ? state_->config().access.max_jobs : 0;
    if (most > 0 && state_->cluster().job_count_of(user) >= most) {
        throw Error{
            ErrorKind::refused,
            fmt::format("you have {}, which is access.max_jobs", counted(most, "unfinished job")),
            "let some end, or use an array, which counts as one"};
    }
}

bool Admission::take_script(const ScriptCopy& script, Submission& submission,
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
    const auto at_sites =
        objections_of_sites(submission.spec.request, submission.spec, state_->config());
    if (!at_sites) return;
    const auto add_once = [&](const std::string& warning) {
        if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    };
    const auto say = [&](const std::string& problem, const std::string& remedy) {
        add_once(problem + "; " + remedy);
    };
    const Pool& pool = state_->cluster().pool();
    std::ranges::for_each(warnings_of_terms(submission.spec.request, pool), add_once);
    if (!has_cpus(pool) && !at_sites->empty()) {
        say("the job waits: " + join(*at_sites, "; "),
            "change it with 'rmgr edit', or change a site");
    } else if (!has_cpus(pool) && warnings.empty()) {
        if (const auto obstacle = never_fits(pool, {}))
            say("the job waits: " + obstacle->problem, obstacle->remedy);
    }
    const bool is_alone = pool.nodes().size() == 1 && state_->config().sites.empty();
    for (const Limitation& shortfall : local_machine().not_enforced) {
        if (local_machine().cpus > 0 && concerns(shortfall, submission.spec.request))
            say((is_alone ? "" : local_machine().name + ": ") + shortfall.problem,
                shortfall.remedy);
        // The user may have started to linger, or a session may be held, since the worker looked.
        if (shortfall.topic == "logout" && !submission.attachment &&
            !std::exchange(warned_of_logout_.edit(), true) && state_->host().ends_jobs_at_logout())
            say(shortfall.problem, shortfall.remedy);
    }
}

message::Submitted Admission::submit(const User& user, message::Submit request) {
    if (const auto id = state_->storage().job_with_token(request.token)) return {id};
    Submission submission = prepare(user, request);
    message::Submitted reply;
    const bool has_script =
        request.script && take_script(*request.script, submission, reply.warnings);
    state_->require_disk();
    check(submission);
    TaskNotes notes = notes_for(std::move(request.own_requests), submission);
    Storage& storage = state_->storage();
    if (request.id) {
        if (*request.id <= storage.last_job()) return {};
        if (*request.id - storage.last_job() > message::most_ids_skipped)
            throw Error{ErrorKind::usage, "the id that was asked for is too far ahead"};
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
    check_envelope(request.token, request.context);
    if (request.jobs.size() > most_jobs_at_once) {
        throw Error{ErrorKind::usage, "too many jobs in one message",
                    fmt::format("the limit is {}", most_jobs_at_once)};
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
            submission.spec.serials = false;  // the ids of these jobs follow each other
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
                         take_script(request.scripts[script], submission, warnings);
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
