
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
        // The first of a name counts.
        settings.worker.labels.insert(settings.worker.labels.begin(), labels.begin(), labels.end());
    };
}

// A worker that joined before the host was renamed comes back under its first name.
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
        throw Error{ErrorKind::usage, "a worker needs a broker to join",
                    "'rmgr token create', on the broker's machine, prints the whole command"};
    JoinOptions plan{{*options.join},
                     options.name.value_or(default_name(instance)),
                     {},
                     adjustments_in(arguments)};
    check_node_name(plan.name);
    return plan;
}

// It may become this same command again, inside a cgroup that systemd delegates.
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
    // On a shared machine too, a user's own worker is that user's.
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
            "Offers this machine to the broker at HOST:PORT, in the foreground. It dials out, so "
            "it works from behind NAT, and dials again for as long as the broker is away. Ctrl-C "
            "or TERM ends it and leaves its jobs running; the next worker of the same name "
            "collects them. It exits 1 if the broker refuses it.\n\n"
            "It runs jobs as you, so a shared broker gives it only yours. With --system, root "
            "serves every user; 'rmgr setup system --join' has systemd do that.\n\n"
            "It reads [resources], [worker], [offer] and [hooks] in this machine's config.",
        .options = {join_option(),
                    token_file_option(),
                    node_name_option(),
                    {"cpus", 'c', "N", "Offer this many CPUs"},
                    {"mem", 'm', "SIZE", "Offer this much memory"},
                    {"site", 0, "NAME", "The site, for a job's --site (default: local)"},
                    {"label", 0, "WORD", "A label or NAME=VALUE, for --require; may be repeated"},
                    {.name = "system", .help = "Run every user's jobs; needs root"},
                    service_user_option(),
                    allow_option(),
                    {"cgroup", 0, "PATH", "Confine jobs below this cgroup, not the worker's own"}},
        .examples = {{"rmgr worker --join head:7600 --token-file token",
                      "Add this machine to a pool"},
                     {"rmgr worker --join head:7600 --cpus 4 --label ssd",
                      "Come back later, with no token, and offer a part"}},
        .run = worker,
    };
}

}  // namespace rmgr::cli
