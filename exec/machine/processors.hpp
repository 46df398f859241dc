// Uses hwloc to find the CPUs, caches and NUMA nodes that this process may use.
#pragma once

#include "core/pool/topology.hpp"

namespace rmgr {

struct Processors {
    Topology topology;  // without GPUs
    // A synthetic topology comes from HWLOC_SYNTHETIC or HWLOC_XMLFILE, and ignores our affinity.
    bool is_synthetic = false;
};

// This is slow, so only the worker calls it. Throws.
Processors discover_processors();

}  // namespace rmgr
