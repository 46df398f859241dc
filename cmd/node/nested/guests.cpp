#include "cmd/node/nested/guests.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "cmd/io/json.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "core/messages/pilots.hpp"
#include "core/messages/tokens.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration joining_patience = 2min;
constexpr Duration leaving_patience = 10s;

std::vector<std::string> launcher_for(Landlord landlord, const Plot& plot) {
    const std::string role{guest_role};
    if (landlord == Landlord::slurm)
        return {"srun",
                "--overlap",
                "--nodes=1",
                "--ntasks=1",
                "--nodelist=" + plot.node,
                fmt::format("--cpus-per-task={}", plot.settings.cpus.value_or(1)),
                "--chdir=/",
                own_executable(),
                role};
    if (landlord == Landlord::gridengine)
        return {"qrsh", "-inherit", plot.node, own_executable(), role};
    // A rank is forked from rmgr, so that is what this path names on its node.
    return {own_executable(), "launch", "--node", plot.node, "/proc/self/exe", role};
}

}  // namespace

void Guests::invite(Client& broker, Landlord landlord, std::span<const Plot> plots) {
    if (plots.empty()) return;
    const message::MakeToken request{
        random_hex(16), "the job's other nodes", {}, true, joining_patience};
    const message::TokenMade made = broker.call(request);
    const std::string log = broker.instance().state + "/broker.nodes.log";
    const UniqueFd output{::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    for (const Plot& plot : plots) {
        const std::string order =
            to_json(GuestOrder{.name = plot.node,
                               .addresses = made.addresses,
                               .public_key = made.public_key,
                               .secret = request.secret,
                               .settings = plot.settings,
                               .gpus_by_variable = landlord != Landlord::rmgr});
        std::vector<std::string> environment = own_environment();
        // Our `launch` gives no input to a rank on another node.
        if (landlord == Landlord::rmgr) set_variable(environment, guest_variable, order);
        const UniqueFd input = file_in_memory(order);
        guests_.push_back(
            {plot.node, spawn_program(launcher_for(landlord, plot), environment,
                                      {input.get(), output.get(), output.get()}, true)});
    }
    await_all(broker, log);
}

void Guests::await_all(Client& broker, const std::string& log) {
    const auto give_up = Clock::now() + joining_patience;
    for (Duration pause = 2ms;; pause = std::min<Duration>(pause + pause / 2, 200ms)) {
        const auto workers = broker.call(message::Status{}).workers;
        bool all = true;
        for (const Guest& guest : guests_) {
            const auto worker =
                std::ranges::find(workers, guest.node, &message::WorkerStatus::name);
            if (worker != workers.end() && worker->remote && worker->pid) continue;
            all = false;
            if (!is_readable(guest.launcher.pidfd.get()) && Clock::now() < give_up) continue;
            const std::string said = read_file(log).value_or("");
            const std::string_view text = trim(said);
            throw Error{ErrorKind::refused,
                        fmt::format("the node {} did not join: {}", printable(guest.node),
                                    printable(text.substr(text.rfind('\n') + 1))),
                        "it must be able to run rmgr, and to reach this node over TCP"};
        }
        if (all) return;
        std::this_thread::sleep_for(pause);
    }
}

void Guests::dismiss(Client& broker) {
    for (Guest& guest : guests_) {
        try {
            guest.dismissed = broker.call(message::GiveUp{guest.node, true}).removed;
        } catch (const Error&) {
            guest.dismissed = false;
        }
    }
}

void Guests::end() {
    for (const int signal : {0, SIGTERM, SIGKILL}) {
        const auto deadline = Clock::now() + leaving_patience;
        for (const Guest& guest : guests_) {
            if (signal != 0) send_signal(guest.launcher.pidfd.get(), signal);
        }
        for (const Guest& guest : guests_) {
            if (signal != 0 || guest.dismissed)
                await_readable(guest.launcher.pidfd.get(), deadline);
        }
    }
}

}  // namespace rmgr
