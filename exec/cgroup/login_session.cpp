#include "exec/cgroup/login_session.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/cgroup/mounts.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr {
namespace {

constexpr std::string_view scope_suffix = ".scope";

std::string cgroups_of(pid_t pid) {
    return read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
}

bool in_login_session(std::string_view cgroups) {
    return cgroups.find(fmt::format("/user-{}.slice/session-", ::geteuid())) != std::string::npos;
}

bool in_user_manager(std::string_view cgroups) {
    return cgroups.find(fmt::format("/user@{}.service/", ::geteuid())) != std::string::npos;
}

bool lingers() {
    const std::string folder = "/var/lib/systemd/linger/";
    return !entries_of(folder).empty() && path_exists(folder + user_name_of(::geteuid()));
}

// Returns the path up to and including our scope in the user's manager, or nothing if there is
// none.
std::string_view our_scope_in(std::string_view cgroups) {
    const std::size_t end = cgroups.find(scope_suffix, cgroups.find("/rmgr-"));
    if (!in_user_manager(cgroups) || end == std::string_view::npos) return {};
    return cgroups.substr(0, end + scope_suffix.size());
}

// A session holder keeps this file locked.
std::string lock_path(std::string_view scope) {
    return fmt::format("/run/user/{}/{}.lock", ::geteuid(), scope);
}

bool is_held(std::string_view scope) try {
    return path_exists(lock_path(scope)) && !lock_file(lock_path(scope), false);
} catch (const Error&) {
    return false;
}

}  // namespace

// WSL starts its shells outside any session, and keeps the user's manager running itself.
bool user_scope_lasts_as_long() {
    const std::string own = cgroups_of(::getpid());
    return in_login_session(own) || in_user_manager(own) || lingers() ||
           variable("WSL_DISTRO_NAME");
}

UniqueFd start_session_holder(std::string_view scope) try {
    if (is_held(scope) || !in_login_session(cgroups_of(::getpid())) || lingers()) return {};
    const UniqueFd lock = lock_file(lock_path(scope), false);
    if (!lock) return {};
    auto [ours, theirs] = socket_pair();
    spawn_self({std::string{session_holder_role}, std::string{scope}},
               std::array{theirs.get(), -1, -1, lock.get()});
    return std::move(ours);
} catch (const Error&) {
    return {};  // `logout_limitation` reports the consequence
}

void watch_scope_of(pid_t member, UniqueFd holder) {
    if (!holder) return;
    const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
    for (const OwnCgroup& cgroup : locate_cgroups(cgroups_of(member), mounts)) {
        const std::string_view folder = our_scope_in(cgroup.folder);
        if (cgroup.unified()) ::send(holder.get(), folder.data(), folder.size(), MSG_NOSIGNAL);
    }
}

void hold_session_for(pid_t member) {
    if (!systemd_is_running()) return;
    const std::string cgroups = cgroups_of(member);
    if (const std::string_view scope = our_scope_in(cgroups); !scope.empty())
        watch_scope_of(member, start_session_holder(last_name_of(scope)));
}

int session_holder_main(std::span<const std::string> arguments) {
    if (arguments.size() != 1) throw role_misused();
    set_process_name("rmgr-session");
    const std::string folder = read_all(STDIN_FILENO).value_or("");
    const UniqueFd events{::open((folder + "/cgroup.events").c_str(), O_RDONLY | O_CLOEXEC)};
    while (keyed_number(reread(events), "populated") == 1) {
        pollfd change{.fd = events.get(), .events = POLLPRI};
        poll_until({&change, 1});
    }
    ::unlink(lock_path(arguments.front()).c_str());
    return 0;
}

std::optional<Limitation> logout_limitation() {
    if (!systemd_is_running()) return std::nullopt;
    const std::string own = cgroups_of(::getpid());
    const auto kills = [] { return logout_kills_session(user_name_of(::geteuid())); };
    if (in_user_manager(own)) {
        const std::string_view scope = our_scope_in(own);
        if (lingers() || (!scope.empty() && is_held(last_name_of(scope)) && !kills()))
            return std::nullopt;
        return Limitation{"logout",
                          "systemd will end rmgr and its jobs when you log out everywhere",
                          "run 'loginctl enable-linger'"};
    }
    if (own.find("/session-") != std::string::npos && kills()) {
        return Limitation{"logout",
                          "systemd will end rmgr and its jobs when this login session ends",
                          "run 'loginctl enable-linger', then start rmgr with 'systemd-run --user "
                          "--scope rmgr start'"};
    }
    return std::nullopt;
}

}  // namespace rmgr
