// The options that `broker --system`, `worker` and `setup system` have in common.
#pragma once

#include "cmd/api/instance/system_options.hpp"
#include "cmd/cli/command.hpp"

namespace rmgr::cli {

inline Option service_user_option() {
    return {"user", 0, "NAME", "The service user of a shared instance (default: rmgr)"};
}

inline Option allow_option() {
    return {"allow", 0, "LIST",
            "Who may submit, such as alice,@lab,2000-2999 (default: all ordinary accounts)"};
}

inline Option join_option() {
    return {"join", 0, "HOST:PORT", "Work for the broker at this address"};
}

inline Option token_file_option() {
    return {"token-file", 0, "FILE",
            "Read the token for the first join from FILE; - is standard input", Offer::file};
}

inline Option node_name_option() {
    return {"name", 0, "NAME", "The node's name (default: the host name)"};
}

// Options that are not given keep their values from `options`.
inline SystemOptions system_options_in(const Arguments& arguments, SystemOptions options) {
    options.user = arguments.value("user").value_or(options.user);
    options.allow = arguments.value("allow").value_or(options.allow);
    if (arguments.has("cgroup")) options.cgroup = arguments.value("cgroup");
    if (arguments.has("join")) options.join = arguments.value("join");
    if (arguments.has("name")) options.name = arguments.value("name");
    options.check();
    return options;
}

}  // namespace rmgr::cli
