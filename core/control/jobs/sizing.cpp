// The part of Admission that fills in what a request leaves to the config and to the job's history.
#include <algorithm>

#include "core/control/jobs/admission.hpp"
#include "core/control/jobs/fit.hpp"
#include "core/pool/obstacle.hpp"

namespace rmgr::control {
namespace {

constexpr Bytes first_guess_per_cpu = gib;

// A job that runs a thread on each of many CPUs must not reach the limit that is meant for fork
// bombs.
constexpr std::int64_t min_processes_per_cpu = 256;

// Returns the memory per CPU of the node that has the least, but no more than `limit`.
Bytes least_memory_per_cpu(const Pool& pool, Bytes limit) {
    for (const auto& [id, node] : pool.nodes()) {
        const Amounts& capacity = node.spec.capacity;
        // A machine that takes only one user's jobs must not lower everybody's share.
        if (capacity.cpus > 0 && !node.spec.constraints->only_user)
            limit = std::min(limit, capacity.memory / capacity.cpus / mib * mib);
    }
    return limit;
}

}  // namespace

std::int64_t Admission::cpus_granted(const Request& request) const {
    const auto share =
        request.pins() ? state_->cluster().pool().place_when_idle(request, false) : std::nullopt;
    return share ? share->cpus : request.cpus;
}

std::optional<Bytes> Admission::default_memory(const Request& request) const {
    const std::optional<Bytes>& given = state_->config().limits.memory_per_cpu;
    const Pool& pool = state_->cluster().pool();
    if (given == 0 || request.memory_auto || !(given || has_cpus(pool))) return std::nullopt;
    const Bytes per_cpu = given.value_or(least_memory_per_cpu(pool, largest_size));
    const std::int64_t cpus = cpus_granted(request);
    const Bytes share = std::min(per_cpu, largest_size / cpus) * cpus;
    const Bytes limit = most_memory_for(pool, request);
    return std::max(limit > 0 ? std::min(share, limit) : share, least_memory);
}

void Admission::complete_request(Request& request, const JobSpec& spec, const std::string& user) {
    complete(request);
    const Config::JobLimits& limits = state_->config().limits;
    if (limits.cpu == CpuLimit::hard && request.cpu_limit == CpuLimit::soft) {
        throw Error{ErrorKind::refused, "this instance gives every job a hard CPU limit",
                    "leave out --cpu-limit soft; a job can tighten the limit, but not loosen it"};
    }
    request.cpu_limit = request.cpu_limit.value_or(limits.cpu);
    request.cpu_budget = limits.cpu_budget;
    request.processes.reset();
    const Pool& pool = state_->cluster().pool();
    const std::int64_t cpus = cpus_granted(request);
    if (!request.memory || request.memory_default) {
        request.memory = default_memory(request);
        request.memory_default = request.memory.has_value();
    }
    if (limits.processes) {
        if (*limits.processes > 0) request.processes = limits.processes;
    } else {
        request.processes = std::max(default_processes, cpus * min_processes_per_cpu);
    }
    if (!request.memory_auto || request.memory) return;

    // If there is no machine with CPUs, the earlier peak alone decides.
    const Bytes limit =
        has_cpus(pool) ? std::max(most_memory_for(pool, request), least_memory) : largest_size;
    if (const auto peak = state_->storage().usual_peak(spec, user)) {
        request.memory = memory_for_peak(*peak, limit);
        return;
    }
    const Bytes per_cpu = least_memory_per_cpu(pool, first_guess_per_cpu);
    request.memory = has_cpus(pool) ? std::clamp(per_cpu * cpus, least_memory, limit) : per_cpu;
}

}  // namespace rmgr::control
