// The options that `broker --system` and `setup system` have in common.
#pragma once

#include "cmd/cli/command.hpp"
#include "cmd/client/system_options.hpp"

namespace rmgr::cli {

inline Option service_user_option() {
    return {"user", 0, "NAME", "The service user of a shared instance (rmgr)"};
}

inline Option allow_option() {
    return {"allow", 0, "LIST",
            "Who may have jobs, as in alice,@lab,2000-2999 (ordinary accounts)"};
}

// What is not given is as in `options`.
inline SystemOptions system_options_in(const Arguments& arguments, SystemOptions options) {
    options.user = arguments.value("user").value_or(options.user);
    options.allow = arguments.value("allow").value_or(options.allow);
    if (arguments.has("cgroup")) options.cgroup = arguments.value("cgroup");
    options.check();
    return options;
}

}  // namespace rmgr::cli
