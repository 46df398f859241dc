#pragma once

#include "cmd/client/instance.hpp"
#include "core/error.hpp"

namespace rmgr {

// The public protocol is not carried through an outer instance.
inline void require_local_socket(const Instance& instance) {
    if (!instance.outer) return;
    throw Error{ErrorKind::unreachable, "that instance has no socket on this machine",
                "run this inside its job, or on the job's first node"};
}

}  // namespace rmgr
