// Wraps NVIDIA's management library, which is loaded on demand. Any call may hang with the driver,
// and the library keeps megabytes of memory, so only a short-lived process creates an Nvml.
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
        Bytes memory = 0;  // usable by programs; the machine's if the card has none
        RangeSet near_cpus;
        bool partitioned = false;              // by MIG
        std::optional<unsigned> minor_number;  // of its device file
        std::optional<std::int64_t> number;    // as in Gpu; a MIG instance has none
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
        // If this is set, the kernel keeps its cache and freed pages in the card's memory, and they
        // count as used.
        bool counts_cache = false;
        std::vector<Client> clients;
    };

    // Looks for the library's file without loading it.
    static bool is_installed();

    // The following functions throw if the driver fails, and leave out what it does not support.
    Nvml();
    [[nodiscard]] unsigned count() const;
    // Returns nothing for a card that this process may not use.
    [[nodiscard]] std::optional<Card> card(unsigned index) const;
    // Returns a MIG instance, or nothing if the driver says that it does not exist.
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
