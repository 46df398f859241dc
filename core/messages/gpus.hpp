// Between the broker and a worker, about what the cards are doing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pool/machine.hpp"

namespace rmgr {

// Worker: the driver was too slow for the WorkerHello, whose machine this replaces.
struct GpusFound {
    static constexpr std::string_view type = "gpus_found";
    Machine machine;

    static void fields(auto& self, auto& visit) { visit("machine", self.machine); }
};

// Broker: answered by GpuReadings, in bounded time. One answer may serve several queries.
struct GpuQuery {
    static constexpr std::string_view type = "gpu_query";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Worker: a card that cannot be read is left out, and `problem` says why.
struct GpuReadings {
    static constexpr std::string_view type = "gpu_readings";
    std::vector<GpuReading> readings;
    std::optional<std::string> problem;

    static void fields(auto& self, auto& visit) {
        visit("readings", self.readings);
        visit("problem", self.problem);
    }
};

}  // namespace rmgr
