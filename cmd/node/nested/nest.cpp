#include "cmd/node/nested/nest.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/instance/paths.hpp"
#include "cmd/client/given_hardware.hpp"
#include "cmd/client/last_resort.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/node/nested/parent_link.hpp"
#include "cmd/node/transfer/call_line.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "exec/process/children.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/removal.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

constexpr std::string_view all_is_done = "done";

Instance instance_in(const std::optional<std::string>& kept) {
    if (kept) require_local_path("--keep", *kept);
    const std::string folder =
        kept ? std::filesystem::path{absolute_path(*kept)}.lexically_normal().string()
             : make_temporary_folder("rmgr-instance-");
    if (!entries_of(folder).empty())
        throw Error{ErrorKind::refused, printable(folder) + " is not empty",
                    "give --keep a new folder"};
    const PrivateFiles private_files;
    Instance instance = find_instance(folder);
    prepare_state(instance);
    return instance;
}

}  // namespace

Config fitted_to(Config config, const NodeSettings& held) {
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

Nest::Nest(const std::optional<std::string>& kept)
    : instance_(instance_in(kept)), note_{{}, instance_.state, !kept} {
    // A scheduler finds a job's processes by their ancestry, and the broker leaves its parent.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    if (landlord_ == Landlord::rmgr) note_.key = own_attempt();
    if (!kept) logs_.emplace(instance_);
    auto pair = socket_pair();
    const int theirs = pair.second.get();
    in_child(
        [&] {
            detach_from_terminal();
            block_signals({SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2});
            set_process_name("rmgr-guard");
            guard(theirs);
        },
        theirs);
    lifeline_ = std::move(pair.first);
}

Nest::~Nest() {
    if (doorman_ > 0) ::kill(doorman_, SIGKILL);
    close();
    ::send(lifeline_.get(), all_is_done.data(), all_is_done.size(), MSG_NOSIGNAL);
}

void Nest::end_with_us(const Child& command) const {
    if (const auto process = find_process(command.pid)) {
        const std::string line = fmt::format("{} {}\n", process->pid, process->start_tick);
        ::send(lifeline_.get(), line.data(), line.size(), MSG_NOSIGNAL);
    }
}

void Nest::guard(int lifeline) {
    ::fcntl(lifeline, F_SETFL, 0);
    const std::string said = read_all(lifeline).value_or("");
    if (said.ends_with(all_is_done)) return;
    if (const auto words = words_of(said); words.size() == 2) {
        send_signal(Process{.pid = static_cast<pid_t>(parse_integer(words[0]).value_or(0)),
                            .start_tick = parse_integer(words[1]).value_or(0)},
                    SIGTERM);
    }
    close();
}

std::vector<Plot> Nest::find_plots() {
    if (landlord_ != Landlord::rmgr) return plots_given_by(landlord_);
    const bool is_rank = variable("RM_SIZE").has_value();
    const bool spans_nodes = !is_rank && variable("RM_HOSTFILE");
    std::optional<std::vector<Plot>> plots = tell_parent(note_);
    if (!plots && spans_nodes)
        plots = until_reached([&] { return Client{job_instance()}.call(note_).plots; });
    doorman_ = start_doorman(note_, instance_);
    if (!plots) return plots_given_by(landlord_);
    if (!spans_nodes) plots->resize(1);
    return *plots;
}

message::InstanceStatus Nest::open(Config config) {
    const std::vector<Plot> plots = find_plots();
    config = fitted_to(std::move(config), plots.front().settings);
    if (plots.size() > 1 && !config.pool.listen) config.pool.listen = ":0";
    provide_file(instance_.config, to_toml(config), 0600);
    const ExplicitStart explicit_start;
    Client broker{instance_};
    guests_.invite(broker, landlord_, std::span{plots}.subspan(1));
    return broker.call(message::Status{});
}

void Nest::close() noexcept {
    try {
        try {
            Client broker{instance_, Client::Start::never};
            if (broker.start_to_cancel()) {
                guests_.dismiss(broker);
                broker.stop({.cancel = true});
            }
        } catch (const Error&) {
            if (Client broker{instance_}; broker.connect_to_stop()) broker.stop({});
            cancel_without_broker(instance_);
        }
        guests_.end();
        if (note_.temporary) remove_tree(instance_.state);
        if (logs_) logs_->finish();
        note_.ended = true;
        if (landlord_ == Landlord::rmgr) tell_parent(note_);
    } catch (const std::exception& failure) {
        write_all(STDERR_FILENO, std::string{"rmgr: cannot clear up: "} + failure.what() + '\n');
    }
}

}  // namespace rmgr
