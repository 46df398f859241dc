// Says in words why a request does not fit.
#pragma once

#include <optional>
#include <string>

#include "core/pool.hpp"

namespace rmgr {

struct Obstacle {
    std::string problem;
    std::string remedy;  // names the largest request that could fit
};

// Set if no node could run the request, even idle and undrained.
std::optional<Obstacle> never_fits(const Pool& pool, const Request& request);
// What a request that could fit is waiting for.
std::string shortage(const Pool& pool, const Request& request, Among among);
std::string drain_in_the_way(const Pool& pool, const Request& request, Among among);
// The most memory that could go with the rest of the request; 0 if none would help.
Bytes most_memory_for(const Pool& pool, Request request);

}  // namespace rmgr
