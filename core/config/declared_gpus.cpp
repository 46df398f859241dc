#include "core/config/declared_gpus.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {

void DeclaredGpu::check(std::span<const DeclaredGpu> earlier) const {
    if (id.empty() || id != printable(id) || id.find_first_of(", ") != std::string::npos) {
        throw Error{ErrorKind::usage, "each card needs an id, without commas or spaces",
                    "give the number or UUID that its runtime knows it by, as in: id = \"0\""};
    }
    if (std::ranges::count(earlier, id, &DeclaredGpu::id) > 0) {
        throw Error{ErrorKind::usage, fmt::format("two cards have the id {}", in_quotes(id)),
                    "declare each card once"};
    }
    for (const std::string& device : devices) {
        if (device.starts_with('/')) continue;
        throw Error{ErrorKind::usage,
                    fmt::format("the device {} is not a full path", in_quotes(device)),
                    R"(write it like devices = ["/dev/dri/renderD128"])"};
    }
    if (!make) {
        throw Error{ErrorKind::usage, fmt::format("the card {} has no make", in_quotes(id)),
                    R"(add make = "amd", "nvidia" or "other")"};
    }
}

Machine with_declared_gpus(Machine machine, std::span<const DeclaredGpu> declared) {
    Topology& topology = machine.topology;
    for (const DeclaredGpu& card : declared) {
        Gpu gpu{card.id, card.model, card.make.value_or(GpuMake::other), card.memory};
        const auto home = std::ranges::find_if(topology.domains, [&](const Domain& domain) {
            return domain.unit == Unit::numa && domain.id == card.numa;
        });
        if (home != topology.domains.end()) {
            gpu.first = home->first;
            gpu.count = home->count;
        } else if (card.numa) {
            machine.not_enforced.push_back(
                {"gpu",
                 fmt::format("the card {} is near no CPU, because there is no NUMA node {}",
                             in_quotes(card.id), *card.numa),
                 "'rmgr resource tree' shows the nodes"});
        }
        const auto found = std::ranges::find(topology.gpus, gpu.id, &Gpu::id);
        gpu.devices =
            card.devices.empty() && found != topology.gpus.end() ? found->devices : card.devices;
        if (found != topology.gpus.end()) gpu.number = found->number;
        (found != topology.gpus.end() ? *found : topology.gpus.emplace_back()) = std::move(gpu);
    }
    return machine;
}

void keep_only(std::vector<Gpu>& gpus, std::span<const std::string> wanted) {
    std::vector<std::string> ids;
    for (const std::string& word : wanted) {
        auto card = std::ranges::find_if(gpus, [&](const Gpu& gpu) {
            if (word.starts_with(cuda_number_prefix)) {
                return word.substr(cuda_number_prefix.size()) ==
                       (gpu.number ? std::to_string(*gpu.number) : gpu.id);
            }
            return gpu.id == word || (word.starts_with("GPU-") && gpu.id.starts_with(word));
        });
        const std::int64_t number = parse_integer(word).value_or(-1);
        if (card == gpus.end() && number >= 0 && number < std::ssize(gpus))
            card = gpus.begin() + number;
        if (card != gpus.end()) ids.push_back(card->id);
    }
    std::erase_if(gpus, [&](const Gpu& gpu) { return std::ranges::count(ids, gpu.id) == 0; });
}

}  // namespace rmgr
