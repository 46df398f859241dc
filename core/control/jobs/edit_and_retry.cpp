// `edit` and `retry`.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/control/jobs/job_changes.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/given_variables.hpp"
#include "core/launch/job_environment.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholder_checks.hpp"

namespace rmgr::control {
namespace {

constexpr auto fixed_at_submit = name_list(
    "cwd", "input", "output", "error", "array", "dependencies", "request", "column_names",
    "row_count", "grid", "send", "fetch", "dialect", "tags", "ignored", "appends",
    "copies_if_needed", "survives_oom_kill", "serials", "watched", "hold_on", "any_dependency");
constexpr auto open_while_running = name_list(
    "time_limit_s", "cpu_time_s", "warn_signal", "warn_before_s", "warn_reach", "retry_on",
    "priority", "name", "retries", "own_retries", "retry_delay_s", "max_running", "notify");

std::vector<std::string_view> request_fields() {
    std::vector<std::string_view> fields;
    auto collect = [&](std::string_view name, const auto& /*value*/) { fields.push_back(name); };
    const Request request;
    Request::fields(request, collect);
    return fields;
}

// None of these reaches the job's command, its environment or its paths.
std::vector<std::string_view> fields_of_any_editor() {
    std::vector<std::string_view> fields = request_fields();
    fields.insert(fields.end(), {"priority", "begin", "max_running", "retries", "own_retries",
                                 "retry_on", "retry_delay_s", "queue", "account"});
    return fields;
}

bool names(const JobEdit& amendment, std::string_view field) {
    return std::ranges::count(amendment.changed, field) > 0;
}

Request amended(Request request, const JobEdit& amendment) {
    // The old count of CPUs may only have followed from the old count of units.
    if ((names(amendment, "cores") || names(amendment, "bind_count")) &&
        (request.cores || request.bind_count)) {
        request.cpus = 1;
    }
    amendment.apply(request);
    return request;
}

RangeSet unfinished(const JobStatus& status) {
    RangeSet tasks;
    for (const auto& [state, set] : status.tasks) {
        if (!has_ended(state)) tasks.add(set);
    }
    return tasks;
}

// Failures, or else what else did not succeed; but all of those among tasks that were named. A
// success is run again only if that state is.
RangeSet to_retry(const Scope& scope, const JobStatus& status) {
    RangeSet tasks;
    for (const JobState state : {JobState::failed, JobState::cancelled, JobState::skipped}) {
        if (!scope.has(state)) continue;
        tasks.add(scope.positions ? status.in(state).shared_with(*scope.positions)
                                  : status.in(state));
        if (!tasks.empty() && !scope.positions && scope.states.empty()) break;
    }
    if (!scope.states.empty() && scope.has(JobState::succeeded))
        tasks.add(status.in(JobState::succeeded)
                      .shared_with(scope.positions.value_or(status.numbering.all())));
    return tasks;
}

// The variables that a job's options gave it, as far as the caller of a retry has them.
struct GivenValues {
    std::vector<std::string> entries;
    std::vector<std::string> taken;  // this and the next two hold names
    std::vector<std::string> missing;
    std::vector<std::string> different;
};

GivenValues given_values(const Submission& submission, const std::vector<std::string>& callers) {
    GivenValues values;
    for (const std::string& record : submission.given_variables) {
        const std::string name{variable_name(record)};
        if (submission.spec.dialect && (name.starts_with("SLURM_") || name.starts_with("SGE_O_")))
            continue;
        const auto value = find_variable(callers, name);
        if (record.ends_with('=')) {
            values.entries.push_back(record);
        } else if (!value || !may_be_given_value(record, *value)) {
            (value ? values.different : values.missing).push_back(name);
        } else {
            values.entries.push_back(fmt::format("{}={}", name, *value));
            values.taken.push_back(name);
        }
    }
    return values;
}

// Why a job whose environment was erased cannot take that of the caller.
std::optional<Error> obstacle_to_new_environment(const User& by, const Submission& submission,
                                                 const message::Change& request) {
    const auto refusal = [](std::string_view problem, const std::string& remedy) {
        return Error{ErrorKind::refused, fmt::format("its environment has been erased{}", problem),
                     remedy};
    };
    if (by.name() != submission.user) return refusal("", "only its owner can give it another");
    if (!request.environment) return refusal("", "give the request an 'environment'");
    const GivenValues values = given_values(submission, *request.environment);
    if (!values.missing.empty()) {
        return refusal(fmt::format(", with the value that it was given for {}",
                                   printable(join(values.missing, ", "))),
                       "a retry takes your environment, so export that first");
    }
    if (values.different.empty()) return std::nullopt;
    return refusal(fmt::format(", and your value of {} is not the one that it was given",
                               printable(join(values.different, ", "))),
                   "export the same value, or submit the job again");
}

void check_editable(const JobEdit& amendment) {
    if (amendment.changed.empty() ||
        std::ranges::any_of(fixed_at_submit,
                            [&](std::string_view field) { return names(amendment, field); })) {
        throw Error{ErrorKind::usage, "that cannot be edited", "submit it again instead"};
    }
}

// `settled` maps each request before the edit to the one after it.
bool can_extend_any(const JobEdit& amendment, const std::map<Request, Request>& completed) {
    return std::ranges::any_of(completed,
                               [&](auto& one) { return amendment.can_extend(one.first); });
}

// A limit may always be shortened, even if it stays above the queue's maximum.
bool may_pass_max_time(const JobEdit& amendment, const Request& before, const Request& after) {
    if (names(amendment, "queue")) return true;
    const bool shortens = after.time_limit && before.time_limit > after.time_limit;
    return names(amendment, "time_limit_s") && !shortens;
}

// A dialect's starter goes on running the copy if only the arguments have changed.
bool replaces_script(const JobEdit& amendment, const JobSpec& edited,
                     const std::string& old_program) {
    return names(amendment, "command") &&
           (!edited.dialect || edited.command.front() != old_program);
}

void check_task_edit(const JobEdit& amendment, const RangeSet& positions) {
    if (!amendment.changes_only(request_fields())) {
        throw Error{ErrorKind::refused,
                    "only its size, place and limits can set a task apart from its array",
                    "give the other options for the job as a whole"};
    }
    if (positions.size() > most_tasks_set_apart) {
        throw Error{ErrorKind::refused,
                    fmt::format("at most {} tasks can be edited at a time", most_tasks_set_apart),
                    "edit the job as a whole"};
    }
}

}  // namespace

void JobChanges::give_environment(JobId id, const Submission& submission,
                                  const std::vector<std::string>& callers) {
    GivenValues values = given_values(submission, callers);
    const bool is_clean = submission.clean_environment;
    state_->storage().replace_environment(id, job_environment(callers, values.entries, is_clean));
    warnings_.push_back(fmt::format("the environment of job {} had been erased, so it takes {}{}{}",
                                    id, is_clean ? "a clean one again" : "yours",
                                    values.taken.empty() ? "" : ", with your value of ",
                                    printable(join(values.taken, ", "))));
}

struct JobChanges::Edit {
    std::optional<Submission> submission;  // not set if only some tasks change
    std::map<Position, Request> requests;
    bool replaces_script = false;
    const ScriptCopy* script = nullptr;  // of the new command
};

JobChanges::Edit JobChanges::prepare_edit(const User& by, const Scope& scope,
                                          const message::Change& change, const RangeSet& to_run) {
    const JobEdit amendment = change.amendment.value_or(JobEdit{});
    check_editable(amendment);
    Submission submission = state_->storage().job(scope.job).submission;
    JobSpec& spec = submission.spec;
    if (!amendment.changes_only(fields_of_any_editor()))
        permissions_->require(by, Permission::rewrite, submission.user, scope.job);
    if (names(amendment, "priority") && amendment.values.rules.priority > spec.rules.priority)
        permissions_->require(by, Permission::raise_priority);
    // Not on a personal instance, whose one user has set the limit as a guard.
    const bool may_exceed = state_->is_shared() && names(amendment, "time_limit_s") &&
                            permissions_->may(by, Permission::exceed_time);
    const std::map<Position, Request> own = state_->storage().own_requests(scope.job);
    Edit edit;
    std::map<Request, Request> completed;
    const auto complete_request = [&](const Request& before) {
        if (const auto known = completed.find(before); known != completed.end())
            return known->second;
        Request request = amended(before, amendment);
        admission_->complete_request(request, spec, submission.user);
        if (!may_exceed && may_pass_max_time(amendment, before, request))
            check_time(request, spec, state_->cluster().policies());
        admission_->require_fit(request, spec, submission.user);
        return completed[before] = request;
    };

    if (scope.positions && spec.array) {
        check_task_edit(amendment, *scope.positions);
        scope.positions->for_each([&](Position position) {
            edit.requests[position] =
                complete_request(own.contains(position) ? own.at(position) : spec.request);
        });
        if (!can_extend_any(amendment, completed)) throw NoLimitToExtend{};
        return edit;
    }
    Request before = spec.request;
    const std::string old_program = spec.command.front();
    amendment.apply(spec);
    spec.request = amended(before, amendment);
    if (names(amendment, "queue") || names(amendment, "account"))
        admission_->assign_queue(
            spec, User{state_->host(), submission.uid, state_->host().user_name(submission.uid)});
    if (!names(amendment, "time_limit_s"))
        before.time_limit = spec.request.time_limit;  // it may be the new queue's default
    complete(spec);
    check_parameters(spec);
    if (spec.array && names(amendment, "command")) check_command_placeholders(spec);
    spec.request = complete_request(before);
    for (const auto& [position, request] : own) {
        if (to_run.contains(position)) edit.requests[position] = complete_request(request);
    }
    if (!can_extend_any(amendment, completed)) throw NoLimitToExtend{};
    edit.replaces_script = replaces_script(amendment, spec, old_program);
    if (edit.replaces_script) submission.script_path.reset();
    if (edit.replaces_script && !spec.dialect && !change.scripts.empty()) {
        const ScriptCopy& script = change.scripts.front();
        std::vector<std::string> warnings;
        if (admission_->take_script(script, submission, warnings)) edit.script = &script;
    }
    edit.submission = std::move(submission);
    return edit;
}

void JobChanges::apply_edit(const Scope& scope, const JobEdit& amendment, const Edit& edit) {
    const Job& job = state_->cluster().jobs().at(scope.job);
    TaskNotes notes;
    for (const auto& [position, request] : edit.requests) {
        (notes[position] = job.note_at(position)).request = request;
    }
    std::optional<SchedulingSpec> plan;
    if (edit.submission) {
        state_->storage().amend(scope.job, *edit.submission);
        if (ScriptTable& scripts = state_->storage().scripts(); edit.replaces_script) {
            scripts.assign(scope.job, edit.script != nullptr
                                          ? std::optional{scripts.share(edit.script->text)}
                                          : std::nullopt);
        }
        plan = scheduling_spec_of(edit.submission->spec, edit.submission->user, job.is_attached());
    }
    state_->engine().edit(scope.job, std::move(plan), std::move(notes),
                          join(amendment.changed, ", "));
}

ChangeResult JobChanges::edit(const User& by, const Scope& scope, const message::Change& request) {
    const JobEdit amendment = request.amendment.value_or(JobEdit{});
    const JobStatus status = state_->storage().status_of(scope.job).value();
    Scope open = scope;
    if (scope.positions) open.positions = unfinished(status).shared_with(*scope.positions);
    if (open.positions && open.positions->empty()) return ChangeResult::refused;

    RangeSet waiting = state_->cluster().jobs().at(scope.job).tasks.waiting();
    waiting.add(status.in(JobState::pending));
    if (open.positions) waiting = waiting.shared_with(*open.positions);
    if (waiting.empty() && !amendment.changes_only(open_while_running)) {
        throw Error{
            ErrorKind::refused, "it has started",
            "only its limits on time, its name, priority, retries and notification can change now"};
    }
    apply_edit(open, amendment, prepare_edit(by, open, request, unfinished(status)));
    return ChangeResult::changed;
}

RangeSet JobChanges::not_doomed(const JobSpec& spec, RangeSet positions) {
    for (const Dependency& dependency : spec.rules.dependencies) {
        if (positions.empty()) break;
        positions.remove(doomed_by(dependency, spec.numbering(),
                                   state_->storage().status_of(dependency.job).value()));
    }
    return positions;
}

void JobChanges::reopen(JobId id, const Submission& submission, const JobStatus& status,
                        const RangeSet& positions) {
    if (state_->cluster().find(id) == nullptr) {
        TaskCounts counts{.total = status.numbering.size()};
        for (const JobState state : every_ending) counts[state] = status.in(state).size();
        state_->engine().reopen(id, scheduling_spec_of(submission.spec, submission.user, false),
                                counts);
    }
    const RangeSet held = state_->storage().outcomes(id, JobState::held).shared_with(positions);
    for (const JobState state : every_ending) {
        const RangeSet tasks = status.in(state).shared_with(positions);
        if (tasks.empty()) continue;
        state_->engine().retry(id, tasks, state,
                               state_->storage().next_attempts(id, status.numbering, tasks));
    }
    if (!held.empty()) state_->engine().hold({id, held});
}

// A parent's id is below its child's, so in this order every parent is settled before its child.
void JobChanges::retry_dependents(const User& by, JobId parent, const message::Change& request) {
    std::set<JobId> children;
    const auto add_children_of = [&](JobId id) {
        for (const JobId child : state_->storage().children_of(id)) children.insert(child);
    };
    for (add_children_of(parent); !children.empty();) {
        const JobId id = children.extract(children.begin()).value();
        const JobStatus status = state_->storage().status_of(id).value();
        const StoredJob child = state_->storage().job(id);
        const Submission& submission = child.submission;
        const RangeSet tasks = not_doomed(submission.spec, status.in(JobState::skipped));
        if (tasks.empty() || submission.attachment) continue;
        if (child.erased) {
            if (obstacle_to_new_environment(by, submission, request)) continue;
            give_environment(id, submission, request.environment.value());
        }
        reopen(id, submission, status, tasks);
        add_children_of(id);
    }
}

void JobChanges::renew_script(const User& by, JobId id, const Submission& submission,
                              const message::Change& request, const std::optional<RangeSet>& only) {
    if (!submission.script_path) return;
    // Only the owner's client may say what the file holds.
    const bool is_owner = by.name() == submission.user;
    if (is_owner && std::ranges::count(request.missing_scripts, submission.script_path) > 0) return;
    const auto copy = std::ranges::find(request.scripts, submission.script_path, &ScriptCopy::path);
    ScriptTable& scripts = state_->storage().scripts();
    std::optional<ScriptId> script;
    if (is_owner && copy != request.scripts.end()) script = scripts.share(copy->text);
    if (!script && submission.spec.dialect) return;  // its starter runs nothing but a copy
    only ? scripts.assign(id, TaskScript{*only, script}) : scripts.assign(id, script);
}

ChangeResult JobChanges::retry(const User& by, const Scope& scope, const message::Change& request) {
    const std::optional<JobEdit>& amendment = request.amendment;
    const JobStatus status = state_->storage().status_of(scope.job).value();
    const RangeSet wanted = to_retry(scope, status);
    if (wanted.empty()) return ChangeResult::refused;
    const StoredJob stored = state_->storage().job(scope.job);
    const Submission& submission = stored.submission;
    if (submission.attachment) {
        throw Error{ErrorKind::refused, "it belonged to 'rmgr run'", "run it again"};
    }
    if (const auto obstacle =
            stored.erased ? obstacle_to_new_environment(by, submission, request) : std::nullopt)
        throw Error{*obstacle};
    if (state_->cluster().find(scope.job) == nullptr) admission_->require_quota(submission.user);
    const RangeSet tasks = not_doomed(submission.spec, wanted);
    if (tasks.empty()) {
        const auto& all = submission.spec.rules.dependencies;
        const Dependency& cause = *std::ranges::find_if(all, [&](const Dependency& dependency) {
            return !doomed_by(dependency, status.numbering,
                              state_->storage().status_of(dependency.job).value())
                        .shared_with(wanted)
                        .empty();
        });
        throw Error{
            ErrorKind::refused,
            fmt::format("it depends on {}, which has ended the wrong way", parent_name(cause)),
            "retry that, and this one follows; if that was pruned, submit this one again"};
    }
    const Scope edited{scope.job, scope.positions ? std::optional{tasks} : std::nullopt};
    const bool amends = amendment && !amendment->changed.empty();
    const auto current =
        std::ranges::find(request.scripts, submission.script_path, &ScriptCopy::path);
    if (!amends && stored.script && current != request.scripts.end() &&
        (submission.spec.dialect || submission.script_word == 0) && by.name() == submission.user)
        require_same_directives(state_->storage().scripts().text(*stored.script), *current);
    RangeSet to_run = unfinished(status);
    const auto only = to_run.empty() ? std::nullopt : std::optional{tasks};
    to_run.add(tasks);
    const Edit edit = amends ? prepare_edit(by, edited, request, to_run) : Edit{};
    if (stored.erased) give_environment(scope.job, submission, request.environment.value());
    if (!edit.replaces_script) renew_script(by, scope.job, submission, request, only);
    reopen(scope.job, submission, status, tasks);
    if (amends) apply_edit(edited, *amendment, edit);
    retry_dependents(by, scope.job, request);
    return ChangeResult::changed;
}

}  // namespace rmgr::control
