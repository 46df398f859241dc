// The variables that tell CUDA and ROCm which cards a job has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/pool/topology.hpp"

namespace rmgr {

struct GpuGrant {
    const std::vector<Gpu>& cards;        // NOLINT(*-ref-data-members): all of the node's
    const std::vector<std::string>& ids;  // NOLINT(*-ref-data-members)
    bool others_are_closed = false;
};

// Returns true if rmgr sets or clears the variable in every job.
bool is_gpu_variable(std::string_view name);

// Returns the number by which the job knows the card, or the card's id if it has no number.
std::string name_in_job(const Gpu& card, const GpuGrant& grant);

void set_gpu_variables(std::vector<std::string>& environment, const GpuGrant& grant);

}  // namespace rmgr
