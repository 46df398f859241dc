// The GPU probe calls NVIDIA's driver for the worker, which must not hang when the driver does. It
// answers on descriptor 3, and exits when that closes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/range_set.hpp"
#include "core/pool/topology.hpp"

namespace rmgr {

// The worker sends this, and the probe answers with a CardList.
struct CardQuery {
    static constexpr std::string_view type = "card_query";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct CardList {
    static constexpr std::string_view type = "card_list";

    struct Entry {
        Gpu gpu;
        RangeSet near_cpus;

        static void fields(auto& self, auto& visit) {
            visit("gpu", self.gpu);
            visit("near_cpus", self.near_cpus);
        }
    };
    std::vector<Entry> cards;
    std::vector<std::string> problems;

    static void fields(auto& self, auto& visit) {
        visit("cards", self.cards);
        visit("problems", self.problems);
    }
};

// The argument is the worker's spool folder, which identifies the instance's executors.
int gpu_probe_main(std::span<const std::string> arguments);

}  // namespace rmgr
