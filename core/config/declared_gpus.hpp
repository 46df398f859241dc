// GPUs that NVML does not find, which the config declares in [[resources.gpus]].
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
    // This is required, because it decides which variables a job gets.
    std::optional<GpuMake> make;
    std::string model = "GPU";
    Bytes memory = 0;
    std::optional<std::int64_t> numa;
    // A shared instance denies these to jobs that do not have this GPU.
    std::vector<std::string> devices;

    // Throws a usage error if the declaration is invalid.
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

// A declared GPU replaces any detected GPU with the same id.
Machine with_declared_gpus(Machine machine, std::span<const DeclaredGpu> declared);
// Each of `wanted` is a GPU's id, the start of its UUID as HTCondor gives it, or its number.
void keep_only(std::vector<Gpu>& gpus, std::span<const std::string> wanted);

}  // namespace rmgr
