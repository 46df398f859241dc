// Fills in what a request leaves to the config and to the job's history.
#include <algorithm>

#include "core/control/jobs/admission.hpp"
#include "core/control/jobs/fit.hpp"
#include "core/pool/obstacle.hpp"

namespace rmgr::control {
namespace {

constexpr Bytes first_guess_for_a_cpu = gib;

// A job that runs a thread on each of many CPUs must not meet the cap meant for fork loops.
constexpr std::int64_t least_processes_a_cpu = 256;

// On the node that has least for each, and no more than `most`.
Bytes memory_of_a_cpu(const Pool& pool, Bytes most) {
    for (const auto& [id, node] : pool.nodes()) {
        const Amounts& capacity = node.spec.capacity;
        // One user's own machine does not set everybody's share.
        if (capacity.cpus > 0 && !node.spec.constraints->only_user)
            most = std::min(most, capacity.memory / capacity.cpus / mib * mib);
    }
    return most;
}

}  // namespace

std::int64_t Admission::cpus_granted(const Request& request) const {
    const auto share =
        request.pins() ? state_->cluster().pool().place_when_idle(request, false) : std::nullopt;
    return share ? share->cpus : request.cpus;
}

std::optional<Bytes> Admission::memory_share(const Request& request) const {
    const std::optional<Bytes>& given = state_->config().limits.memory_per_cpu;
    const Pool& pool = state_->cluster().pool();
    if (given == 0 || request.memory_auto || !(given || has_cpus(pool))) return std::nullopt;
    const Bytes for_a_cpu = given.value_or(memory_of_a_cpu(pool, largest_size));
    const std::int64_t cpus = cpus_granted(request);
    const Bytes share = std::min(for_a_cpu, largest_size / cpus) * cpus;
    const Bytes most = most_memory_for(pool, request);
    return std::max(most > 0 ? std::min(share, most) : share, least_memory);
}

void Admission::complete_request(Request& request, const JobSpec& spec, const std::string& user) {
    complete(request);
    const Config::JobLimits& limits = state_->config().limits;
    if (limits.cpu == CpuLimit::hard && request.cpu_limit == CpuLimit::soft) {
        throw Error{ErrorKind::refused, "this instance holds every job to a hard CPU limit",
                    "leave out --cpu-limit soft; a job can tighten the limit, but not loosen it"};
    }
    request.cpu_limit = request.cpu_limit.value_or(limits.cpu);
    request.cpu_budget = limits.cpu_budget;
    request.processes.reset();
    const Pool& pool = state_->cluster().pool();
    const std::int64_t cpus = cpus_granted(request);
    if (!request.memory || request.memory_default) {
        request.memory = memory_share(request);
        request.memory_default = request.memory.has_value();
    }
    if (limits.processes) {
        if (*limits.processes > 0) request.processes = limits.processes;
    } else {
        request.processes = std::max(default_processes, cpus * least_processes_a_cpu);
    }
    if (!request.memory_auto || request.memory) return;

    // With no machine to go by, the peak alone decides.
    const Bytes most =
        has_cpus(pool) ? std::max(most_memory_for(pool, request), least_memory) : largest_size;
    if (const auto peak = state_->storage().usual_peak(spec, user)) {
        request.memory = memory_for_peak(*peak, most);
        return;
    }
    const Bytes for_a_cpu = memory_of_a_cpu(pool, first_guess_for_a_cpu);
    request.memory = has_cpus(pool) ? std::clamp(for_a_cpu * cpus, least_memory, most) : for_a_cpu;
}

}  // namespace rmgr::control
