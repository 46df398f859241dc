// Cards that NVML does not find, from the config's [[resources.gpus]].
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <string_view>
#include <vector>
#include "core/pool/machine.hpp"

namespace rmgr {

// In `only_gpus`, `cuda:2` is the card that CUDA numbers 2, and `2` is the instance's third card.
constexpr std::string_view cuda_number_prefix = "cuda:";

struct DeclaredGpu {
    std::string id;
    std::optional<GpuMake> make;  // required, because it decides what a job's variables say
    std::string model = "GPU";
    Bytes memory = 0;
    std::optional<std::int64_t> numa;
    std::vector<std::string> devices;  // that a shared instance closes to jobs without this card

    // Throws a usage error.
    void check(std::span<const DeclaredGpu> earlier) const;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("make", self.make);
        visit("model", self.model);
        visit("memory_bytes", self.memory);
        visit("numa", self.numa);
        visit("devices", self.devices);
    }
};

// Each takes the place of any card that was found with its id.
Machine with_declared_gpus(Machine machine, std::span<const DeclaredGpu> declared);
// Each of `wanted` is a card's id, the start of its UUID as HTCondor gives it, or else its number.
void keep_only(std::vector<Gpu>& gpus, std::span<const std::string> wanted);

}  // namespace rmgr
