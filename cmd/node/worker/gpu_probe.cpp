#include "cmd/node/worker/gpu_probe.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <csignal>
#include <optional>

#include "cmd/io/link.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/messages/gpus.hpp"
#include "exec/cgroup/setup.hpp"
#include "exec/gpu/cards.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr int worker_fd = 3;
constexpr int nvidia_major = 195;  // fixed in the kernel's list of device numbers

bool is_executor_of(const std::string& spool, pid_t pid) {
    const std::string line = read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
    const std::vector<std::string_view> words = split(line, '\0');
    return words.size() > 2 && words[1] == executor_role && words[2] == spool;
}

// On a shared instance no executor is an ancestor of a job, so the cgroup identifies its processes.
bool is_in_cgroup_of(const std::string& spool, pid_t pid) {
    return read_file(fmt::format("/proc/{}/cgroup", pid))
               .value_or("")
               .find('/' + instance_cgroup_name(spool) + '/') != std::string::npos;
}

class Probe {
public:
    explicit Probe(std::string spool) : spool_(std::move(spool)) {}

    CardList list() {
        CardList list;
        if (!load(list.problems)) return list;
        for (const Nvml::Card& card : cards_.value().usable()) {
            Gpu gpu{.id = card.uuid,
                    .model = card.model,
                    .memory = card.memory,
                    .measured = card.number.has_value(),
                    .number = card.number};
            if (card.minor_number)
                gpu.devices = {fmt::format("{}:{}", nvidia_major, *card.minor_number)};
            list.cards.push_back({std::move(gpu), card.near_cpus});
        }
        list.problems = cards_.value().problems();
        return list;
    }

    GpuReadings read() {
        GpuReadings report;
        std::vector<std::string> problems;
        if (load(problems)) {
            problems = cards_.value().problems();
            report.readings = cards_.value().read(problems);
        }
        if (!problems.empty()) report.problem = join(problems, ", ");
        return report;
    }

private:
    bool load(std::vector<std::string>& problems) {
        try {
            if (!cards_)
                cards_.emplace([this](pid_t pid) {
                    return is_in_cgroup_of(spool_, pid) || is_executor_of(spool_, pid);
                });
        } catch (const Error& error) {
            problems.push_back(fmt::format("NVIDIA's driver failed: {}", error.what()));
        }
        return cards_.has_value();
    }

    std::string spool_;
    std::optional<Cards> cards_;
};

}  // namespace

int gpu_probe_main(std::span<const std::string> arguments) {
    if (arguments.size() != 1) throw role_misused();
    Link worker{inherit_descriptor(worker_fd)};
    set_process_name("rmgr-gpu");
    // Inside a driver call we would not notice that the worker has gone.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    Probe probe{arguments[0]};
    while (worker.fill()) {
        while (const auto frame = worker.next()) {
            frame->is<CardQuery>() ? worker.send(probe.list()) : worker.send(probe.read());
        }
        worker.flush();
        worker.wait();
    }
    return 0;
}

}  // namespace rmgr
