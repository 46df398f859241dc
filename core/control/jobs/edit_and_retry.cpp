// The part of JobChanges that edits jobs and retries them.
#include <fmt/core.h>

#include <algorithm>
#include <map>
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
constexpr auto editable_while_running = name_list(
    "time_limit_s", "cpu_time_s", "warn_signal", "warn_before_s", "warn_reach", "retry_on",
    "priority", "name", "retries", "own_retries", "retry_delay_s", "max_running", "notify");

std::vector<std::string_view> request_fields() {
    std::vector<std::string_view> fields;
    auto collect = [&](std::string_view name, const auto& /*value*/) { fields.push_back(name); };
    const Request request;
    Request::fields(request, collect);
    return fields;
}

// An admin may change these fields too, because none reaches the job's command, environment or
// paths.
std::vector<std::string_view> fields_open_to_admins() {
    std::vector<std::string_view> fields = request_fields();
    fields.insert(fields.end(), {"priority", "begin", "max_running", "retries", "own_retries",
                                 "retry_on", "retry_delay_s", "queue", "account"});
    return fields;
}

bool changes(const JobEdit& edit, std::string_view field) {
    return std::ranges::count(edit.changed, field) > 0;
}

Request edited_request(Request request, const JobEdit& edit) {
    // The old number of CPUs may only have been derived from the old number of cores or units.
    if ((changes(edit, "cores") || changes(edit, "bind_count")) &&
        (request.cores || request.bind_count)) {
        request.cpus = 1;
    }
    edit.apply(request);
    return request;
}

RangeSet unfinished(const JobStatus& status) {
    RangeSet tasks;
    for (const auto& [state, set] : status.tasks) {
        if (!has_ended(state)) tasks.add(set);
    }
    return tasks;
}

// Returns the failed tasks, or if there are none the cancelled ones, or else the skipped ones. If
// tasks or states were named, it returns all three kinds. A task that succeeded runs again only if
// that state was named.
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

// This compares the variables that a job's options gave it with the environment of the user who
// retries it.
struct GivenValues {
    std::vector<std::string> entries;
    std::vector<std::string> taken;  // This and the next two members hold the names of variables.
    std::vector<std::string> missing;
    std::vector<std::string> different;
};

GivenValues given_values(const Submission& submission,
                         const std::vector<std::string>& environment) {
    GivenValues values;
    for (const std::string& record : submission.given_variables) {
        const std::string name{variable_name(record)};
        if (submission.spec.dialect && (name.starts_with("SLURM_") || name.starts_with("SGE_O_")))
            continue;
        const auto value = find_variable(environment, name);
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

// Says why a job whose environment was erased cannot take the caller's.
std::optional<Error> obstacle_to_new_environment(const User& by, const Submission& submission,
                                                 const message::Change& request) {
    const auto refusal = [](std::string_view problem, const std::string& remedy) {
        return Error{ErrorKind::refused, fmt::format("its environment has been erased{}", problem),
                     remedy};
    };
    if (by.name() != submission.user)
        return refusal("", "only its owner can retry it, with a new environment");
    if (!request.environment) return refusal("", "add an 'environment' to the request");
    const GivenValues values = given_values(submission, *request.environment);
    if (!values.missing.empty()) {
        return refusal(
            fmt::format(", including the value of {}", printable(join(values.missing, ", "))),
            "a retry uses your environment, so export that variable first");
    }
    if (values.different.empty()) return std::nullopt;
    return refusal(fmt::format(", and your value of {} differs from the job's",
                               printable(join(values.different, ", "))),
                   "export the same value, or submit the job again");
}

void check_editable(const JobEdit& edit) {
    if (edit.changed.empty() || std::ranges::any_of(fixed_at_submit, [&](std::string_view field) {
            return changes(edit, field);
        })) {
        throw Error{ErrorKind::usage, "that setting cannot be edited",
                    "submit the job again with the new setting"};
    }
}

// `completed` maps each request before the edit to the request after it.
bool can_extend_any(const JobEdit& edit, const std::map<Request, Request>& completed) {
    return std::ranges::any_of(completed, [&](auto& one) { return edit.can_extend(one.first); });
}

// A limit may always be shortened, even if it stays above the queue's maximum.
bool may_exceed_max_time(const JobEdit& edit, const Request& before, const Request& after) {
    if (changes(edit, "queue")) return true;
    const bool shortens = after.time_limit && before.time_limit > after.time_limit;
    return changes(edit, "time_limit_s") && !shortens;
}

// A dialect's starter goes on running the copy if only the arguments have changed.
bool replaces_script(const JobEdit& edit, const JobSpec& edited, const std::string& old_program) {
    return changes(edit, "command") && (!edited.dialect || edited.command.front() != old_program);
}

void check_task_edit(const JobEdit& edit, const RangeSet& positions) {
    if (!edit.changes_only(request_fields())) {
        throw Error{ErrorKind::refused,
                    "a task can differ from its array only in its resources, placement and limits",
                    "edit the whole job to change the other options"};
    }
    if (positions.size() > max_tasks_with_own_request) {
        throw Error{
            ErrorKind::refused,
            fmt::format("at most {} tasks can be edited at a time", max_tasks_with_own_request),
            "edit the whole job, or fewer tasks at a time"};
    }
}

}  // namespace

void JobChanges::give_environment(JobId id, const Submission& submission,
                                  const std::vector<std::string>& environment) {
    GivenValues values = given_values(submission, environment);
    const bool is_clean = submission.clean_environment;
    state_->storage().replace_environment(id,
                                          job_environment(environment, values.entries, is_clean));
    warnings_.push_back(fmt::format("the environment of job {} had been erased, so it uses {}{}{}",
                                    id, is_clean ? "a clean one again" : "yours",
                                    values.taken.empty() ? "" : ", with your value of ",
                                    printable(join(values.taken, ", "))));
}

struct JobChanges::PreparedEdit {
    std::optional<Submission> submission;  // This is not set if only some tasks change.
    std::map<Position, Request> requests;
    bool replaces_script = false;
    const ScriptCopy* script = nullptr;  // This is the script of the new command.
};

JobChanges::PreparedEdit JobChanges::prepare_edit(const User& by, const Scope& scope,
                                                  const message::Change& change,
                                                  const RangeSet& to_run) {
    const JobEdit edit = change.amendment.value_or(JobEdit{});
    check_editable(edit);
    Submission submission = state_->storage().job(scope.job).submission;
    JobSpec& spec = submission.spec;
    if (!edit.changes_only(fields_open_to_admins()))
        permissions_->require(by, Permission::act_as_owner, submission.user, scope.job);
    if (changes(edit, "priority") && edit.values.rules.priority > spec.rules.priority)
        permissions_->require(by, Permission::raise_priority);
    // On a personal instance the limit always holds, because its one user has set it as a guard.
    const bool may_exceed = state_->is_shared() && changes(edit, "time_limit_s") &&
                            permissions_->may(by, Permission::exceed_time);
    const std::map<Position, Request> own = state_->storage().own_requests(scope.job);
    PreparedEdit prepared;
    std::map<Request, Request> completed;
    const auto complete_request = [&](const Request& before) {
        if (const auto known = completed.find(before); known != completed.end())
            return known->second;
        Request request = edited_request(before, edit);
        admission_->complete_request(request, spec, submission.user);
        if (!may_exceed && may_exceed_max_time(edit, before, request))
            check_time(request, spec, state_->cluster().policies());
        admission_->require_fit(request, spec, submission.user);
        return completed[before] = request;
    };

    if (scope.positions && spec.array) {
        check_task_edit(edit, *scope.positions);
        scope.positions->for_each([&](Position position) {
            prepared.requests[position] =
                complete_request(own.contains(position) ? own.at(position) : spec.request);
        });
        if (!can_extend_any(edit, completed)) throw NoLimitToExtend{};
        return prepared;
    }
    Request before = spec.request;
    const std::string old_program = spec.command.front();
    edit.apply(spec);
    spec.request = edited_request(before, edit);
    if (changes(edit, "queue") || changes(edit, "account"))
        admission_->assign_queue(
            spec, User{state_->host(), submission.uid, state_->host().user_name(submission.uid)});
    if (!changes(edit, "time_limit_s"))
        // The limit may now be the new queue's default.
        before.time_limit = spec.request.time_limit;
    complete(spec);
    check_parameters(spec);
    if (spec.array && changes(edit, "command")) check_command_placeholders(spec);
    spec.request = complete_request(before);
    for (const auto& [position, request] : own) {
        if (to_run.contains(position)) prepared.requests[position] = complete_request(request);
    }
    if (!can_extend_any(edit, completed)) throw NoLimitToExtend{};
    prepared.replaces_script = replaces_script(edit, spec, old_program);
    if (prepared.replaces_script) submission.script_path.reset();
    if (prepared.replaces_script && !spec.dialect && !change.scripts.empty()) {
        const ScriptCopy& script = change.scripts.front();
        std::vector<std::string> warnings;
        if (admission_->use_script(script, submission, warnings)) prepared.script = &script;
    }
    prepared.submission = std::move(submission);
    return prepared;
}

void JobChanges::apply_edit(const Scope& scope, const JobEdit& edit, const PreparedEdit& prepared) {
    const Job& job = state_->cluster().jobs().at(scope.job);
    TaskNotes notes;
    for (const auto& [position, request] : prepared.requests) {
        (notes[position] = job.note_at(position)).request = request;
    }
    std::optional<SchedulingSpec> scheduling;
    if (prepared.submission) {
        state_->storage().amend(scope.job, *prepared.submission);
        if (ScriptTable& scripts = state_->storage().scripts(); prepared.replaces_script) {
            scripts.assign(scope.job, prepared.script != nullptr
                                          ? std::optional{scripts.share(prepared.script->text)}
                                          : std::nullopt);
        }
        scheduling = scheduling_spec_of(prepared.submission->spec, prepared.submission->user,
                                        job.is_attached());
    }
    state_->engine().edit(scope.job, std::move(scheduling), std::move(notes),
                          join(edit.changed, ", "));
}

ChangeResult JobChanges::edit(const User& by, const Scope& scope, const message::Change& request) {
    const JobEdit edit = request.amendment.value_or(JobEdit{});
    const JobStatus status = state_->storage().status_of(scope.job).value();
    Scope open = scope;
    if (scope.positions) open.positions = unfinished(status).shared_with(*scope.positions);
    if (open.positions && open.positions->empty()) return ChangeResult::refused;

    RangeSet waiting = state_->cluster().jobs().at(scope.job).tasks.waiting();
    waiting.add(status.in(JobState::pending));
    if (open.positions) waiting = waiting.shared_with(*open.positions);
    if (waiting.empty() && !edit.changes_only(editable_while_running)) {
        throw Error{
            ErrorKind::refused, "it has started",
            "only its time limits, name, priority, retries and notification can change now"};
    }
    apply_edit(open, edit, prepare_edit(by, open, request, unfinished(status)));
    return ChangeResult::changed;
}

RangeSet JobChanges::without_doomed(const JobSpec& spec, RangeSet positions) {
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

// A parent's id is lower than its child's, so this order handles every parent before its child.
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
        const RangeSet tasks = without_doomed(submission.spec, status.in(JobState::skipped));
        if (tasks.empty() || submission.attachment) continue;
        if (child.erased) {
            if (obstacle_to_new_environment(by, submission, request)) continue;
            give_environment(id, submission, request.environment.value());
        }
        // If the user has edited the file and submitted it again, the versions differ on purpose.
        if (!state_->storage().scripts().was_resubmitted(id))
            renew_script(by, id, submission, request,
                         unfinished(status).empty() ? std::nullopt : std::optional{tasks});
        reopen(id, submission, status, tasks);
        add_children_of(id);
    }
}

void JobChanges::renew_script(const User& by, JobId id, const Submission& submission,
                              const message::Change& request, const std::optional<RangeSet>& only) {
    if (!submission.script_path) return;
    // Only the owner's client is believed about what the file holds.
    const bool is_owner = by.name() == submission.user;
    if (is_owner && std::ranges::count(request.missing_scripts, submission.script_path) > 0) return;
    const auto copy = std::ranges::find(request.scripts, submission.script_path, &ScriptCopy::path);
    ScriptTable& scripts = state_->storage().scripts();
    std::optional<ScriptId> script;
    if (is_owner && copy != request.scripts.end()) script = scripts.share(copy->text);
    if (!script && submission.spec.dialect) return;  // A dialect's starter can only run a copy.
    only ? scripts.assign(id, TaskScript{*only, script}) : scripts.assign(id, script);
}

ChangeResult JobChanges::retry(const User& by, const Scope& scope, const message::Change& request) {
    const std::optional<JobEdit>& edit = request.amendment;
    const JobStatus status = state_->storage().status_of(scope.job).value();
    const RangeSet wanted = to_retry(scope, status);
    if (wanted.empty()) return ChangeResult::refused;
    const StoredJob stored = state_->storage().job(scope.job);
    const Submission& submission = stored.submission;
    if (submission.attachment) {
        throw Error{ErrorKind::refused, "it was started by 'rmgr run'", "run that command again"};
    }
    if (const auto obstacle =
            stored.erased ? obstacle_to_new_environment(by, submission, request) : std::nullopt)
        throw Error{*obstacle};
    if (state_->cluster().find(scope.job) == nullptr) admission_->require_quota(submission.user);
    const RangeSet tasks = without_doomed(submission.spec, wanted);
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
            fmt::format("it depends on {}, which did not end as the dependency requires",
                        parent_name(cause)),
            "retry that job, which retries this one too; if it was pruned, submit this one again"};
    }
    const Scope edited{scope.job, scope.positions ? std::optional{tasks} : std::nullopt};
    const bool has_edit = edit && !edit->changed.empty();
    const auto current =
        std::ranges::find(request.scripts, submission.script_path, &ScriptCopy::path);
    if (!has_edit && stored.script && current != request.scripts.end() &&
        (submission.spec.dialect || submission.script_word == 0) && by.name() == submission.user)
        require_same_directives(state_->storage().scripts().text(*stored.script), *current);
    RangeSet to_run = unfinished(status);
    const auto only = to_run.empty() ? std::nullopt : std::optional{tasks};
    to_run.add(tasks);
    const PreparedEdit prepared =
        has_edit ? prepare_edit(by, edited, request, to_run) : PreparedEdit{};
    if (stored.erased) give_environment(scope.job, submission, request.environment.value());
    if (!prepared.replaces_script) renew_script(by, scope.job, submission, request, only);
    reopen(scope.job, submission, status, tasks);
    if (has_edit) apply_edit(edited, *edit, prepared);
    retry_dependents(by, scope.job, request);
    return ChangeResult::changed;
}

}  // namespace rmgr::control
