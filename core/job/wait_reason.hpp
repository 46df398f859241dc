// Why an unfinished job is not running. The names of the causes are public.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/names.hpp"

namespace rmgr {

enum class Cause : std::uint8_t {
    held,
    paused,
    begin,
    dependency,
    max_running,
    retry,
    cap,
    reservation,
    drained,
    never_fits,
    order,  // The free resources are kept for a job that comes first.
    resources,
    preemption,
    starting,
    cancelling,
    unavailable,  // The suitable nodes are unreachable, or in use by their owners.
    pilot,
};
constexpr auto names(Cause /*tag*/) {
    return name_list("held", "paused", "begin", "dependency", "max_running", "retry", "cap",
                     "reservation", "drained", "never_fits", "order", "resources", "preemption",
                     "starting", "cancelling", "unavailable", "pilot");
}

// Code decides by `cause`. The text is only for users, and may be reworded at any time.
struct WaitReason {
    Cause cause = Cause::resources;
    std::string text;  // It follows the job's name in a sentence, as in `waits for job 7`.
};

}  // namespace rmgr
