// The CPUs, caches and NUMA nodes that this process may use, as hwloc finds them.
#pragma once

#include "core/pool/topology.hpp"

namespace rmgr {

struct Processors {
    Topology topology;  // without GPUs
    // It comes from HWLOC_SYNTHETIC or HWLOC_XMLFILE, and is whole whatever our affinity.
    bool is_synthetic = false;
};

// Slow, so only the worker calls it. Throws.
Processors discover_processors();

}  // namespace rmgr
