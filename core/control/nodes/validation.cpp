#include "core/control/nodes/validation.hpp"

#include <set>

#include "core/base/error.hpp"
#include "core/base/version.hpp"

namespace rmgr::control {
namespace {

constexpr std::int64_t most_threads = 1 << 16;
constexpr std::size_t most_gpus = 1024;
constexpr std::size_t most_listed = 2048;

bool within(std::optional<std::int64_t> value, std::int64_t most) {
    return value.value_or(0) >= 0 && value.value_or(0) <= most;
}

void require(bool sane) {
    if (!sane)
        throw Error{ErrorKind::protocol, "what the worker says of its machine makes no sense"};
}

void validate_disks(const Disks& disks) {
    require(disks.mounts.size() <= most_listed && disks.declared.size() <= most_listed);
}

void validate_machine(const Machine& machine) {
    validate_disks(machine.disks);
    require(machine.traits.features.size() + machine.traits.labels.size() +
                machine.hard_limits.size() + machine.not_enforced.size() <=
            most_listed);
    const Topology& topology = machine.topology;
    const std::int64_t threads = std::ssize(topology.threads);
    const auto is_stretch = [&](const auto& part) {
        return within(part.first, threads) && within(part.count, threads - part.first);
    };
    require(within(machine.cpus, most_cpus) && within(machine.memory, largest_size) &&
            machine.most_attempts >= 0 && threads <= most_threads &&
            topology.gpus.size() <= most_gpus);
    std::set<std::int64_t> ids;
    for (const Thread& thread : topology.threads)
        require(within(thread.id, most_threads) && ids.insert(thread.id).second);
    for (const Domain& domain : topology.domains)
        require(is_stretch(domain) && within(domain.id, most_cpus) &&
                within(domain.memory, largest_size / most_threads * 64));
    std::set<std::string> cards;
    for (const Gpu& gpu : topology.gpus)
        require(is_stretch(gpu) && within(gpu.memory, largest_size) && cards.insert(gpu.id).second);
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
    constexpr std::size_t longest_text = 4 * kib;
    if (text && text->size() > longest_text) text->resize(longest_text);
}

void validate_settings(const NodeSettings& settings) {
    require(within(settings.cpus, most_cpus) && within(settings.memory, largest_size) &&
            settings.gpus.size() <= most_gpus &&
            (!settings.only_gpus || settings.only_gpus->size() <= most_gpus) &&
            !settings.worker.fault() && settings.offer.move_after >= Duration{} &&
            settings.offer.move_after <= longest_duration);
    for (const auto& [name, count] : settings.counted)
        require(within(count, std::int64_t{1} << 40));
    for (const DeclaredGpu& gpu : settings.gpus)
        require(gpu.make && within(gpu.memory, largest_size));
}

}  // namespace rmgr::control
