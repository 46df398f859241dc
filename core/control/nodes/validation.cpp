#include "core/control/nodes/validation.hpp"

#include <set>
#include <variant>

#include "core/base/error.hpp"
#include "core/base/version.hpp"

namespace rmgr::control {
namespace {

constexpr std::int64_t max_threads = 1 << 16;
constexpr std::size_t max_gpus = 1024;
constexpr std::size_t max_list_size = 2048;

bool within(std::optional<std::int64_t> value, std::int64_t limit) {
    return value.value_or(0) >= 0 && value.value_or(0) <= limit;
}

void require(bool is_valid) {
    if (!is_valid)
        throw Error{ErrorKind::protocol, "the worker's description of its machine is not valid"};
}

void validate_disks(const Disks& disks) {
    require(disks.mounts.size() <= max_list_size && disks.declared.size() <= max_list_size);
}

void validate_machine(const Machine& machine) {
    validate_disks(machine.disks);
    require(machine.traits.features.size() + machine.traits.labels.size() +
                machine.hard_limits.size() + machine.not_enforced.size() <=
            max_list_size);
    const Topology& topology = machine.topology;
    const std::int64_t threads = std::ssize(topology.threads);
    const auto is_thread_range = [&](const auto& part) {
        return within(part.first, threads) && within(part.count, threads - part.first);
    };
    require(within(machine.cpus, most_cpus) && within(machine.memory, largest_size) &&
            machine.most_attempts >= 0 && threads <= max_threads &&
            topology.gpus.size() <= max_gpus);
    std::set<std::int64_t> ids;
    for (const Thread& thread : topology.threads)
        require(within(thread.id, max_threads) && ids.insert(thread.id).second);
    for (const Domain& domain : topology.domains)
        require(is_thread_range(domain) && within(domain.id, most_cpus) &&
                within(domain.memory, largest_size / max_threads * 64));
    std::set<std::string> gpu_ids;
    for (const Gpu& gpu : topology.gpus)
        require(is_thread_range(gpu) && within(gpu.memory, largest_size) &&
                gpu_ids.insert(gpu.id).second);
}

}  // namespace

void validate_report(NodeId node, const WorkerReport& report) {
    if (const auto* hello = std::get_if<WorkerHello>(&report)) {
        if (node == local_node && hello->protocol != protocol_version)
            throw Error{ErrorKind::protocol, "it speaks another version of the protocol"};
        if (node != local_node) validate_machine(hello->machine);
    }
    if (const auto* found = std::get_if<GpusFound>(&report)) validate_machine(found->machine);
    if (const auto* ping = std::get_if<Ping>(&report); ping != nullptr && ping->disks)
        validate_disks(*ping->disks);
}

void shorten(std::optional<std::string>& text) {
    constexpr std::size_t max_text_size = 4 * kib;
    if (text && text->size() > max_text_size) text->resize(max_text_size);
}

void validate_settings(const NodeSettings& settings) {
    require(within(settings.cpus, most_cpus) && within(settings.memory, largest_size) &&
            settings.gpus.size() <= max_gpus &&
            (!settings.only_gpus || settings.only_gpus->size() <= max_gpus) &&
            !settings.worker.fault() && settings.offer.move_after >= Duration{} &&
            settings.offer.move_after <= longest_duration);
    for (const auto& [name, count] : settings.counted)
        require(within(count, std::int64_t{1} << 40));
    for (const DeclaredGpu& gpu : settings.gpus)
        require(gpu.make && within(gpu.memory, largest_size));
}

}  // namespace rmgr::control
