// The options with which root starts a shared instance, as `broker --system` takes them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/instance/instance.hpp"
#include "exec/launcher/identity.hpp"

namespace rmgr {

struct SystemOptions {
    std::string user = "rmgr";
    // The default allows ordinary accounts. The gap excludes `nobody` and systemd's dynamic users.
    std::string allow = "1000-60999,65536-4294967294";
    std::optional<std::string> cgroup;
    // If this is set, the machine runs no broker, only a worker for the broker at this address.
    std::optional<std::string> join;
    std::optional<std::string> name;

    // These two throw for a malformed value. The first also throws if the user is missing or is
    // root.
    [[nodiscard]] launcher::Account service_account() const;
    [[nodiscard]] launcher::Allowed allowed(uid_t service) const;
    // Returns the arguments that follow `rmgr`. After `check`, only the instance's folder may need
    // quotes.
    [[nodiscard]] std::vector<std::string> command_for(const Instance& instance) const;
    void check() const;

    // Records the options for `rmgr start`. Returns true if the file changed.
    bool save(const Instance& instance) const;
    // Returns nothing if there is no file. Throws if anyone but root could have written it.
    static std::optional<SystemOptions> load(const Instance& instance);

    static void fields(auto& self, auto& visit) {
        visit("user", self.user);
        visit("allow", self.allow);
        visit("cgroup", self.cgroup);
        visit("join", self.join);
        visit("name", self.name);
    }
};

// Throws unless we are root.
void require_root(std::string_view action);

}  // namespace rmgr
