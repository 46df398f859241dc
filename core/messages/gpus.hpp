// Messages between the broker and a worker about the state of GPUs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pool/machine.hpp"

namespace rmgr {

// The worker sends this if the driver answered too late for the WorkerHello, whose machine it
// replaces.
struct GpusFound {
    static constexpr std::string_view type = "gpus_found";
    Machine machine;

    static void fields(auto& self, auto& visit) { visit("machine", self.machine); }
};

// The broker sends this, and gets GpuReadings within a bounded time. One answer may serve several
// queries.
struct GpuQuery {
    static constexpr std::string_view type = "gpu_query";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The worker leaves out a GPU that it cannot read, and `problem` says why.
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
