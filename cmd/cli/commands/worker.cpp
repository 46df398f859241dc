// The `worker` command.
#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/setup/system_options.hpp"
#include "cmd/client/nested.hpp"
#include "cmd/io/network.hpp"
#include "cmd/node/worker/remote/remote_worker.hpp"
#include "exec/cgroup/scope.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::cli {
namespace {

std::function<void(NodeSettings&)> adjustments_in(const Arguments& arguments) {
    std::optional<std::int64_t> cpus;
    std::optional<Bytes> memory;
    if (const auto text = arguments.value("cpus")) cpus = parse_count(*text, "CPUs", 0);
    if (const auto text = arguments.value("mem")) memory = parse_size(*text);
    const auto site = arguments.value("site");
    if (const auto fault = WorkerSettings{site.value_or("local")}.fault())
        throw Error{ErrorKind::usage, "--site " + fault->problem, fault->remedy};
    return [=, labels = arguments.values("label")](NodeSettings& settings) {
        if (cpus) settings.cpus = cpus;
        if (memory) settings.memory = memory;
        if (site) settings.worker.site = *site;
        // If a label is given twice, the first one counts.
        settings.worker.labels.insert(settings.worker.labels.begin(), labels.begin(), labels.end());
    };
}

// A worker that joined before its host was renamed keeps its old name.
std::string default_name(const Instance& instance) {
    const std::string first{last_name_of(instance.state)};
    const bool joined_before = instance.per_machine &&
                               !path_exists(instance.state + "/workers/" + host_name()) &&
                               path_exists(instance.state + "/workers/" + first);
    return joined_before ? first : host_name();
}

JoinOptions plan_in(const Arguments& arguments, const SystemOptions& options,
                    const Instance& instance) {
    if (!options.join)
        throw Error{
            ErrorKind::usage, "worker needs --join with the broker's address",
            "run 'rmgr token create' on the broker's machine, which prints the whole command"};
    JoinOptions plan{{*options.join},
                     options.name.value_or(default_name(instance)),
                     {},
                     adjustments_in(arguments)};
    check_node_name(plan.name);
    return plan;
}

// This may execute the same command again, inside a cgroup that systemd delegates.
void leave_the_terminals_cgroup(const Arguments& arguments) {
    std::vector<std::string> words{"worker"};
    for (const auto& [name, values] : arguments.options) {
        for (const std::string& value : values) words.insert(words.end(), {"--" + name, value});
    }
    prepare_own_cgroup(words);
}

int worker(const Arguments& arguments) {
    const bool is_system = arguments.has("system");
    if (!is_system && (arguments.has("user") || arguments.has("allow") || arguments.has("cgroup")))
        throw Error{ErrorKind::usage,
                    "--user, --allow and --cgroup are for a worker that serves all users",
                    "add --system"};
    // Without --system, the worker keeps its state in the user's folder, even on a shared machine.
    Instance instance =
        is_system ? find_shared_instance(arguments.value("instance")) : chosen_instance(arguments);
    if (!is_system && instance.borrowed) instance = find_instance("personal");
    SystemOptions saved =
        is_system ? SystemOptions::load(instance).value_or(SystemOptions{}) : SystemOptions{};
    saved.cgroup.reset();
    const SystemOptions options = system_options_in(arguments, saved);
    JoinOptions plan = plan_in(arguments, options, instance);
    if (!is_system) leave_the_terminals_cgroup(arguments);
    if (const auto file = arguments.value("token-file")) plan.token = JoinToken::read(*file);
    if (is_system && path_exists(instance.database()))
        throw Error{ErrorKind::refused, "this machine has a queue of its own",
                    "remove that first, or name another folder with --instance"};
    return is_system ? run_system_worker(instance, options, plan) : run_worker(instance, plan);
}

}  // namespace

Command worker_command() {
    return {
        .description =
            "Offers this machine to the broker at HOST:PORT, and stays in the foreground. The "
            "worker opens the connection, so it works from behind NAT, and it keeps trying while "
            "the broker is unreachable. Ctrl-C or SIGTERM stops the worker but not its jobs; the "
            "next worker with the same name takes them over. It exits with 1 if the broker refuses "
            "it.\n\n"
            "It runs jobs as you, so a shared broker gives it only your jobs. With --system, root "
            "runs the jobs of every user; 'rmgr setup system --join' makes systemd do that.\n\n"
            "It reads the tables [resources], [worker], [offer] and [hooks] in this machine's "
            "config.",
        .options = {join_option(),
                    token_file_option(),
                    node_name_option(),
                    {"cpus", 'c', "N", "Offer this many CPUs"},
                    {"mem", 'm', "SIZE", "Offer this much memory"},
                    {"site", 0, "NAME", "The name of this machine's site (default: local)"},
                    {"label", 0, "WORD", "A label or NAME=VALUE, for --require; may be repeated"},
                    {.name = "system", .help = "Run every user's jobs; needs root"},
                    service_user_option(),
                    allow_option(),
                    {"cgroup", 0, "PATH",
                     "Confine jobs below this cgroup (default: the worker's own)"}},
        .examples = {{"rmgr worker --join head:7600 --token-file token",
                      "Add this machine to a pool"},
                     {"rmgr worker --join head:7600 --cpus 4 --label ssd",
                      "Join again without a token, and offer only four CPUs"}},
        .run = worker,
    };
}

}  // namespace rmgr::cli
