// Lets rmgr survive a logout wherever `nohup` does.
//
// Our scope belongs to the user's systemd manager, and logind stops that manager when the user's
// last session is gone. A session lasts as long as any process in it, which is why `nohup` works.
// So one idle process, the session holder, stays in a login session until the scope is empty.
// Unlike lingering, this needs no permission and changes nothing about the account.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/pool/machine.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// Returns true if any logout that spares this process would also spare it in a scope of the user's
// manager.
bool user_scope_lasts_as_long();

// Starts a session holder for the scope with this unit name, if one is needed and we are in a login
// session. Returns the socket through which `watch_scope_of` tells the holder what to watch.
UniqueFd start_session_holder(std::string_view scope);
void watch_scope_of(pid_t member, UniqueFd holder);
// Does both of those steps for the scope of a running process. Never throws.
void hold_session_for(pid_t member);

int session_holder_main(std::span<const std::string> arguments);

// Returns a limitation if logging out would end this process and its jobs.
std::optional<Limitation> logout_limitation();

}  // namespace rmgr
