// What systemd will do with our processes, and what it wants to hear from them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/pool/machine.hpp"
#include "exec/cgroup/mounts.hpp"

namespace rmgr {

bool systemd_is_running();
// Whether a running systemd made the cgroup at `folder`.
bool is_systemd_unit(std::string_view folder);

// Tells a unit of Type=notify that we are ready.
void notify_readiness();

// Set if logging out would end this process and its jobs.
std::optional<Shortfall> logout_shortfall(const std::vector<OwnCgroup>& own);

}  // namespace rmgr
