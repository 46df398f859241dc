#include "cmd/node/nested/nested_instance.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <csignal>
#include <filesystem>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/instance/paths.hpp"
#include "cmd/client/given_hardware.hpp"
#include "cmd/client/last_resort.hpp"
#include "cmd/client/nested.hpp"
#include "cmd/client/routed_connection.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/nested/nested_proxy.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/process/children.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

Instance instance_in(const std::optional<std::string>& kept) {
    if (kept) require_local_path("--keep", *kept);
    const std::string folder =
        kept ? std::filesystem::path{absolute_path(*kept)}.lexically_normal().string()
             : make_temporary_folder("rmgr-instance-");
    if (!entries_of(folder).empty())
        throw Error{ErrorKind::refused, printable(folder) + " is not empty",
                    "give --keep a new or empty folder"};
    const PrivateFiles private_files;
    Instance instance = find_instance(folder);
    prepare_state(instance);
    return instance;
}

}  // namespace

Config limited_to(Config config, const NodeSettings& held) {
    Config::Resources& offered = config.resources;
    offered.cpus = sooner(offered.cpus, held.cpus);
    offered.memory = sooner(offered.memory, held.memory);
    for (const auto& [name, count] : held.counted) {
        std::int64_t& given = offered.counted.try_emplace(name, count).first->second;
        given = std::min(given, count);
    }
    if (held.only_gpus) offered.only_gpus = held.only_gpus;
    if (!held.gpus.empty()) offered.gpus = held.gpus;
    if (config.worker.site == WorkerSettings{}.site) config.worker.site = held.worker.site;
    for (const auto list : {&WorkerSettings::labels, &WorkerSettings::shared})
        std::ranges::copy(held.worker.*list, std::back_inserter(config.worker.*list));
    return config;
}

NestedInstance::NestedInstance(const std::optional<std::string>& kept)
    : instance_(instance_in(kept)), registration_{{}, instance_.state, !kept} {
    // A scheduler finds a job's processes by their ancestry, so we adopt the broker when it
    // detaches.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    if (scheduler_ == HostScheduler::rmgr) registration_.key = own_attempt();
    if (!kept) logs_.emplace(instance_);
    watchdog_.emplace(std::initializer_list<int>{SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2},
                      [this](std::string_view command) { clean_up_after_kill(command); });
}

NestedInstance::~NestedInstance() {
    if (proxy_ > 0) ::kill(proxy_, SIGKILL);
    close();
    if (watchdog_) watchdog_->disarm();
}

void NestedInstance::end_with_us(const Child& command) const {
    if (const auto process = find_process(command.pid))
        watchdog_.value().tell(fmt::format("{} {}", process->pid, process->start_tick));
}

void NestedInstance::clean_up_after_kill(std::string_view command) {
    if (const auto words = words_of(command); words.size() == 2) {
        send_signal(Process{.pid = static_cast<pid_t>(parse_integer(words[0]).value_or(0)),
                            .start_tick = parse_integer(words[1]).value_or(0)},
                    SIGTERM);
    }
    close();
}

std::vector<NodeAllocation> NestedInstance::find_allocations() {
    if (scheduler_ != HostScheduler::rmgr) return nodes_allocated_by(scheduler_);
    const bool is_rank = variable("RM_SIZE").has_value();
    const bool spans_nodes = !is_rank && variable("RM_HOSTFILE");
    std::optional<std::vector<NodeAllocation>> allocations = register_with_parent(registration_);
    if (!allocations && spans_nodes)
        allocations =
            retry_until_reachable([&] { return Client{job_instance()}.call(registration_).nodes; });
    proxy_ = start_nested_proxy(registration_, instance_);
    if (!allocations) return nodes_allocated_by(scheduler_);
    if (!spans_nodes) allocations->resize(1);
    return *allocations;
}

message::InstanceStatus NestedInstance::open(Config config) {
    const std::vector<NodeAllocation> allocations = find_allocations();
    config = limited_to(std::move(config), allocations.front().settings);
    if (allocations.size() > 1 && !config.pool.listen) config.pool.listen = ":0";
    provide_file(instance_.config, to_toml(config), 0600);
    const ExplicitStart explicit_start;
    Client broker{instance_};
    workers_.start(broker, scheduler_, std::span{allocations}.subspan(1));
    return broker.call(message::Status{});
}

void NestedInstance::close() noexcept {
    try {
        try {
            Client broker{instance_, Client::Start::never};
            if (broker.start_to_cancel()) {
                workers_.remove_from_pool(broker);
                broker.stop({.cancel = true});
            }
        } catch (const Error&) {
            if (Client broker{instance_}; broker.connect_to_stop()) broker.stop({});
            cancel_without_broker(instance_);
        }
        workers_.await_exit();
        if (registration_.temporary) remove_tree(instance_.state);
        if (logs_) logs_->finish();
        registration_.ended = true;
        if (scheduler_ == HostScheduler::rmgr) register_with_parent(registration_);
    } catch (const std::exception& failure) {
        note(fmt::format("cannot clean up after the instance: {}", failure.what()));
    }
}

}  // namespace rmgr
