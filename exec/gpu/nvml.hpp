// NVIDIA's management library, loaded on demand. Any call may hang with the driver, and loading it
// costs megabytes for good, so only a process that can be spared makes an Nvml.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/range_set.hpp"
#include "core/base/units.hpp"

namespace rmgr {

class Nvml {
public:
    using Device = struct NvmlDevice*;

    struct Card {
        Device device = nullptr;
        std::string uuid;
        std::string model;
        Bytes memory = 0;  // that programs can have; the machine's, if it has none of its own
        RangeSet near_cpus;
        bool partitioned = false;              // by MIG
        std::optional<unsigned> minor_number;  // of its device
        std::optional<std::int64_t> number;    // as in Gpu; a part made by MIG has none
    };
    struct Client {
        pid_t pid = 0;
        std::optional<Bytes> memory;
        bool computes = false;
        bool draws = false;
    };
    struct Activity {
        std::optional<std::int64_t> utilization;
        Bytes memory_used = 0;
        // The kernel keeps its cache and freed pages in the card's memory, and they count as used.
        bool counts_cache = false;
        std::vector<Client> clients;
    };

    // Only looks for the file.
    static bool is_installed();

    // All of these throw if the driver fails, and do without what it does not support.
    Nvml();
    [[nodiscard]] unsigned count() const;
    // Not set for a card that this process may not use.
    [[nodiscard]] std::optional<Card> card(unsigned index) const;
    // A part of a card that MIG has split. Not set if the driver says that there is no such part.
    [[nodiscard]] std::optional<Card> mig_part(const std::string& uuid) const;
    [[nodiscard]] Activity activity(Device device) const;

private:
    struct Memory {
        Bytes total = 0;
        Bytes used = 0;
    };

    template <class... Arguments>
    int call(const char* function, Arguments... arguments) const;
    void require(int status) const;
    [[nodiscard]] bool supported(int status) const;

    [[nodiscard]] std::string model_of(Device device) const;
    [[nodiscard]] bool is_numa_node(Device device) const;
    [[nodiscard]] Memory memory_of(Device device) const;
    [[nodiscard]] RangeSet cpus_near(Device device) const;
    template <class Entry>
    bool list_clients(const char* function, Device device, bool Client::* role,
                      std::vector<Client>& clients) const;

    void* library_;
};

}  // namespace rmgr
