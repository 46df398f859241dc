// Finds out what systemd will do with our processes, and tells it when they are ready.
#pragma once

#include <string>
#include <string_view>

namespace rmgr {

bool systemd_is_running();
// Returns true if a running systemd made the cgroup at `folder`.
bool is_systemd_unit(std::string_view folder);

// Tells a unit of Type=notify that we are ready.
void notify_readiness();

// Returns true if logind kills all processes of that user's login session when it closes.
bool logout_kills_session(const std::string& user);

}  // namespace rmgr
