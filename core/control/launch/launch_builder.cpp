#include "core/control/launch/launch_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/base/path.hpp"
#include "core/control/launch/node_setup.hpp"
#include "core/control/launch/older_workers.hpp"
#include "core/job/roles.hpp"
#include "core/launch/earlier_logs.hpp"
#include "core/launch/inherited_variables.hpp"
#include "core/launch/script_in_line.hpp"
#include "core/launch/script_prelude.hpp"
#include "core/messages/briefing.hpp"
#include "core/placeholders/command_expansion.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr::control {
namespace {

// This many bytes fit in a frame, however they are escaped.
constexpr std::size_t max_launch_bytes = 4 * mib;

std::size_t bytes_in(const std::vector<std::string>& words) {
    std::size_t bytes = 0;
    for (const std::string& word : words) bytes += word.size() + 1;
    return bytes;
}

Launch refused(const Launch& launch, std::string why) {
    return {.key = launch.key,
            .attachment = launch.attachment,
            .slot = launch.slot,
            .refusal = std::move(why)};
}

// Returns one line for each CPU, a format that both MPICH and Open MPI read.
std::string host_lines(const Allocation& allocation, const Pool& pool) {
    constexpr std::size_t max_bytes = mib;
    std::string text;
    for (const Share& share : allocation) {
        const std::string line = pool.nodes().at(share.node).spec.name + '\n';
        for (std::int64_t cpu = 0; cpu < share.cpus && (cpu == 0 || text.size() < max_bytes); ++cpu)
            text += line;
    }
    return text;
}

// These variables come early in the environment, where what tasks have in common is sent only once.
void add_script_variables(std::vector<std::string>& environment, const ScriptInvocation& script) {
    if (find_variable(script.variables, "BASH_SOURCE"))
        prepare_bash_env(environment, script.reads_profile);
    std::erase_if(environment, is_script_variable);
    environment.insert(environment.end(), script.variables.begin(), script.variables.end());
}

// The shell that runs the command line must not act on the variables that are meant for the
// script's interpreter.
void run_copy_in_shell_line(Launch& launch, const ScriptInvocation& script,
                            const Submission& submission) {
    std::vector<std::string>& environment = launch.context.environment;
    std::vector<std::string> variables = environment;
    add_script_variables(variables, script);
    std::erase_if(variables, [&](const std::string& entry) {
        return is_script_variable(entry) || std::ranges::count(environment, entry) > 0;
    });
    std::ranges::copy_if(script.variables, std::back_inserter(environment), is_script_variable);
    std::string& line = launch.command.at(2);
    line = with_main_command(line, variables, script.words,
                             submission.spec.has_scratch() ? std::nullopt : submission.script_path);
}

void run_copy(Launch& launch, const ScriptInvocation& script, const Submission& submission) {
    if (submission.spec.shell) {
        run_copy_in_shell_line(launch, script, submission);
        return;
    }
    std::vector<std::string>& command = launch.command;
    command.erase(command.begin(), command.begin() + submission.script_word + 1);
    command.insert(command.begin(), script.words.begin(), script.words.end());
    if (!script.needs_runner) return;
    command.insert(command.begin(), launch.scratch.value().folder);
    command = role_command(script_runner_role, command);
}

}  // namespace

std::vector<std::string> LaunchBuilder::load(const AttemptKey& key) {
    Storage& storage = state_->storage();
    if (!job_ || job_->first != key.job) {
        job_.emplace(key.job, storage.job(key.job));
        invocation_.reset();
        task_scripts_.clear();
        if (submission().spec.array) task_scripts_ = storage.scripts().of_tasks(key.job);
        owner_is_gone_ =
            state_->is_shared() && state_->host().user_name(submission().uid) != submission().user;
    }
    const ContextId context = job_->second.context;
    if (!context_ || context_->first != context)
        context_.emplace(context, storage.context(context));
    const JobSpec& spec = submission().spec;
    if (!spec.array) return {};
    return storage.rows().values_of(spec, submission().token, state_->cluster().position_of(key));
}

NodeId LaunchBuilder::origin() const {
    const NodeId node = submission().origin.value_or(local_node);
    return nodes_->contains(node) ? node : local_node;
}

bool LaunchBuilder::can_reach(NodeId node, const std::string& path) const {
    return nodes_->shares(origin(), node, path) || is_device_path(path);
}

// The attempt's first node enforces the time limit and sends the warning signal.
Limits LaunchBuilder::limits_of(const AttemptKey& key, NodeId node) const {
    const ClusterState& cluster = state_->cluster();
    const Allocation& allocation = cluster.attempts().at(key).allocation;
    const auto share = std::ranges::find(allocation, node, &Share::node);
    Limits limits = limits_for(cluster.jobs().at(key.job).request_at(cluster.position_of(key)),
                               share->cpus, share->memory, state_->config().limits.grace);
    if (share == allocation.begin()) return limits;
    limits.warn_signal.reset();
    // Another node has a later limit, in case it is cut off from the first.
    if (limits.time) *limits.time += limits.grace + state_->config().pool.lease;
    return limits;
}

// With `number`, this returns the paths that this earlier attempt would have had on the same node.
LogPaths LaunchBuilder::log_paths_of(const AttemptKey& key, std::span<const std::string> values,
                                     std::optional<std::int64_t> number) const {
    const ClusterState& cluster = state_->cluster();
    std::optional<std::string> node;
    if (const auto attempt = cluster.attempts().find(key); attempt != cluster.attempts().end())
        node = cluster.pool().nodes().at(attempt->second.allocation.front().node).spec.name;
    return log_paths(submission().spec, submission().attachment.has_value(),
                     {key.job, key.task, number.value_or(key.number)}, log_folder(), values, node);
}

EarlierLogs LaunchBuilder::earlier_logs_of(const AttemptKey& key, const LogPaths& logs,
                                           std::span<const std::string> values) const {
    const auto number = state_->storage().last_run_before(key);
    if (!number) return {};
    return logs_to_keep(submission().spec, log_folder(), {key.job, key.task, *number},
                        log_paths_of(key, values, number), logs);
}

bool LaunchBuilder::has_older_worker(NodeId node) const {
    return node != local_node && !nodes_->at(node).facts.introduction.opens_scripts;
}

const ScriptInvocation* LaunchBuilder::invocation_for(const AttemptKey& key) {
    const JobSpec& spec = submission().spec;
    const auto own = std::ranges::find_if(task_scripts_, [&](const TaskScript& tasks) {
        return tasks.positions.contains(state_->cluster().position_of(key));
    });
    const auto id = own != task_scripts_.end() ? own->script : job_.value().second.script;
    if (!id) return nullptr;
    if (!invocation_ || invocation_->first != id) {
        ScriptCopy script{submission().script_path, submission().script_word,
                          state_->storage().scripts().text(*id)};
        // A dialect's starter runs the copy in its own way.
        if (spec.dialect) {
            invocation_.emplace(*id, ScriptInvocation{.variables = script_variables(script.text)});
        } else if (!spec.shell) {
            invocation_.emplace(*id, invocation_of(script, spec.command));
        } else if (auto in_line = invocation_in_line(std::move(script), spec.command.back())) {
            invocation_.emplace(*id, std::move(*in_line));
        } else {
            return nullptr;
        }
    }
    return &invocation_->second;
}

void LaunchBuilder::add_environment(Launch& launch, NodeId node) const {
    const Pool& pool = state_->cluster().pool();
    const Allocation& allocation = state_->cluster().attempts().at(launch.key).allocation;
    const auto share = std::ranges::find(allocation, node, &Share::node);
    const NodeInfo& info = nodes_->at(node);
    std::vector<std::string>& environment = launch.context.environment;
    set_given_variables(environment, submission().variables);
    Surroundings surroundings{*share,
                              info.machine.topology,
                              {},
                              info.facts.introduction.socket,
                              static_cast<std::size_t>(share - allocation.begin()),
                              closes_gpus(info)};
    for (const Share& part : allocation)
        surroundings.nodes.push_back(pool.nodes().at(part.node).spec.name);
    add_own_variables(environment, launch.key, submission().spec, surroundings);
    // Hooks run outside the job's cgroup, so they can open every GPU.
    surroundings.closes_gpus = false;
    launch.hooks = hooks_for(launch.key, submission(), surroundings, info.settings().hooks);
    launch.pinned = share->pinned;
    launch.memory_nodes = share->memory_nodes;
    if (info.facts.introduction.has_launcher) {
        launch.run_as = {submission().user, closed_devices(surroundings.topology, share->gpus),
                         tmp_prefix_of(launch.key, state_->instance(), info.settings())};
        const bool keeps_tmpdir = is_given(environment, "TMPDIR");
        std::erase_if(environment, [&](const std::string& entry) {
            return (entry.starts_with("TMPDIR=") && !keeps_tmpdir) ||
                   entry.starts_with("RM_TMPDIR=");
        });
    }
    if (allocation.size() == 1) return;
    const AttemptKey& key = launch.key;
    launch.hosts = {fmt::format("{}/hosts-{}.{}.{}",
                                surroundings.socket.substr(0, surroundings.socket.rfind('/')),
                                key.job, key.task, key.number),
                    host_lines(allocation, pool)};
    environment.push_back("RM_HOSTFILE=" + launch.hosts->path);
}

void LaunchBuilder::add_files(Launch& launch, NodeId node, std::span<const std::string> values) {
    const JobSpec& spec = submission().spec;
    if (spec.input)
        launch.input =
            expand_file(*spec.input, FileUse::input, spec, launch.key.job, launch.key.task, values);
    LogPaths logs = log_paths_of(launch.key, values);
    launch.earlier = earlier_logs_of(launch.key, logs, values);
    // The process that truncates a log must also be able to save its earlier text.
    const auto is_elsewhere = [&](const auto& log, const auto& earlier) {
        return log && (!can_reach(node, *log) || (earlier && !can_reach(node, *earlier)));
    };
    const bool merged = logs.output == logs.error;
    const ReturnedLogs returned{
        is_elsewhere(logs.output, launch.earlier.output),
        is_elsewhere(logs.error, merged ? launch.earlier.output : launch.earlier.error), merged,
        spec.output.has_value()};
    if (returned.output || returned.error) launch.returned = returned;
    if (!returned.output) launch.output = std::move(logs.output);
    if (!returned.error) launch.error = std::move(logs.error);
    launch.discard_empty_log = launch.output && !spec.output;
    launch.continues_log = spec.appends;
    launch.log_limit = state_->config().limits.log_size;
    launch.attachment = submission().attachment;
    if (launch.attachment && node != local_node) launch.attachment->client.reset();
}

bool LaunchBuilder::copies_to(NodeId node) const {
    const JobSpec& spec = submission().spec;
    return spec.has_scratch() && !(spec.copies_if_needed && can_reach(node, spec.cwd));
}

void LaunchBuilder::add_scratch(Launch& launch, NodeId node, std::span<const std::string> values,
                                bool needs_folder) const {
    const JobSpec& spec = submission().spec;
    const bool sends_input = launch.input && !can_reach(node, *launch.input);
    const bool copies = copies_to(node);
    if (!copies && !sends_input && !needs_folder) return;
    // The name is random, so that nobody else can create the folder first.
    const std::string folder =
        tmp_prefix_of(launch.key, state_->instance(), nodes_->at(node).settings()) +
        state_->host().random_hex(6);
    launch.scratch = {.folder = folder, .is_filled = copies || sends_input};
    if (sends_input) launch.input = fmt::format("{}/{}", folder, sent_input_name);
    if (!copies) return;
    launch.scratch->fetch = transfer_list_of(spec, launch.key.job, launch.key.task, values).fetch;
    launch.cwd = folder;
    for (const char* name : {"PWD", "RM_SCRATCH"})
        set_variable(launch.context.environment, name, folder);
}

void LaunchBuilder::add_starter(Launch& launch, std::span<const std::string> values) const {
    const JobSpec& spec = submission().spec;
    const AttemptKey& key = launch.key;
    const ClusterState& cluster = state_->cluster();
    LogPaths logs = log_paths_of(key, values);
    Briefing briefing{.dialect = spec.dialect.value(),
                      .tags = tags_of(spec, values),
                      .name = spec.name,
                      .user = submission().user,
                      .queue = spec.queue.value_or(""),
                      .account = spec.account,
                      .serial = serial_at(spec, key.job, cluster.position_of(key)),
                      .time_limit = launch.limits.time,
                      .home = spec.cwd,
                      .folder = launch.scratch.value().folder,
                      .output = std::move(logs.output),
                      .error = std::move(logs.error)};
    for (const Share& share : cluster.attempts().at(key).allocation)
        briefing.cpus.push_back(share.cpus);
    if (spec.array) {
        const Numbering& tasks = cluster.jobs().at(key.job).numbering();
        Briefing::Array& array = briefing.array.emplace(
            tasks.number_at(1), tasks.number_at(tasks.size()), 1, tasks.size());
        const std::int64_t step = array.count > 1 ? tasks.number_at(2) - array.first : 1;
        if (array.first + (step * (array.count - 1)) == array.last) array.step = step;
    }
    set_variable(launch.context.environment, briefing_variable, state_->codec().encode(briefing));
    launch.command = role_command(starter_role, launch.command);
}

Launch LaunchBuilder::launch_for(const AttemptKey& key, NodeId node) {
    const std::vector<std::string> values = load(key);
    const JobSpec& spec = submission().spec;
    const Attempt& attempt = state_->cluster().attempts().at(key);
    const bool is_first = attempt.allocation.front().node == node;
    Launch launch{.key = key,
                  .command = role_command(rank_server_role),
                  .cwd = is_first ? spec.cwd : "/",
                  .context = context_.value().second,
                  .limits = limits_of(key, node),
                  .slot = slot_of(attempt.allocation),
                  .leased = attempt.leased && node != local_node};
    launch.native = is_first && !spec.dialect;
    launch.survives_oom_kill = spec.survives_oom_kill;
    launch.node_memory = nodes_->at(node).machine.memory;
    const ScriptInvocation* script = is_first ? invocation_for(key) : nullptr;
    const bool is_shell_line = spec.shell && !spec.dialect;
    if (script != nullptr && !is_shell_line)
        add_script_variables(launch.context.environment, *script);
    add_environment(launch, node);
    if (is_first) add_files(launch, node, values);
    // A stored job that names /bin/sh keeps that shell.
    launch.bash_line = is_first && is_shell_line && spec.command.front() == "bash";
    const bool fits = !is_first || expand_command(spec, key.task, values, launch.command,
                                                  launch.context.environment);
    if (!fits || bytes_in(launch.command) + bytes_in(launch.context.environment) >
                     max_launch_bytes + (script != nullptr ? bytes_in(script->variables) : 0))
        return refused(
            launch,
            "its command is too long once its placeholders are filled in; pass the data in a file");
    if (owner_is_gone_) return refused(launch, "the account that submitted it no longer exists");
    if (spec.has_scratch() && submission().origin.value_or(local_node) != origin())
        return refused(launch, "the machine that has its files was removed from the pool");
    const bool is_older = has_older_worker(node);
    const bool runs_copy =
        !spec.dialect && script != nullptr && !(is_older && script->needs_runner);
    try {
        add_scratch(launch, node, values, spec.dialect || (runs_copy && script->needs_runner));
    } catch (const Error& error) {
        return refused(launch, error.line());
    }
    if (launch.scratch && !is_first) launch.scratch->fetch.clear();
    if (spec.dialect && is_first) add_starter(launch, values);
    if (runs_copy) run_copy(launch, *script, submission());
    if (is_older) adapt_to_older_worker(launch, spec.dialect ? nullptr : script);
    return launch;
}

TransferList LaunchBuilder::transfer_list_for(const AttemptKey& key, NodeId node) {
    drop_cache();
    const std::vector<std::string> values = load(key);
    const JobSpec& spec = submission().spec;
    TransferList transfer_list = copies_to(node) ? transfer_list_of(spec, key.job, key.task, values)
                                                 : TransferList{spec.cwd};
    const bool is_first = runs_command_of(state_->cluster(), node, key);
    if (!is_first) transfer_list.fetch.clear();
    if (const auto& path = submission().script_path; path && invocation_for(key) != nullptr) {
        for (TransferItem& item : transfer_list.send)
            item.may_be_missing = normalised_path(item.from) == normalised_path(*path);
    }
    const LogPaths logs = log_paths_of(key, values);
    for (const auto& log : {logs.output, logs.error}) {
        if (log) transfer_list.logs.push_back(*log);
    }
    if (spec.input && is_first) {
        std::string input =
            expand_file(*spec.input, FileUse::input, spec, key.job, key.task, values);
        if (!can_reach(node, input))
            transfer_list.send.push_back({std::move(input), std::string{sent_input_name}});
    }
    return transfer_list;
}

LaunchBuilder::LogTarget LaunchBuilder::log_target_of(const AttemptKey& key) {
    drop_cache();
    const std::vector<std::string> values = load(key);
    const LogPaths logs = log_paths_of(key, values);
    const EarlierLogs earlier = earlier_logs_of(key, logs, values);
    // The transfer agent of an older worker would keep no copy of the earlier text.
    const bool keeps_text = has_older_worker(origin()) && (earlier.output || earlier.error);
    return {origin(),
            submission().user,
            logs,
            submission().spec.appends || keeps_text,
            !submission().spec.output,
            context_.value().second.umask,
            state_->config().limits.log_size,
            earlier};
}

}  // namespace rmgr::control
