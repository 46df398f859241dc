// What root decides about a shared instance, on the command line of `broker --system`.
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
    // Ordinary accounts. The gap holds `nobody` and the users that systemd makes up for services.
    std::string allow = "1000-60999,65536-4294967294";
    std::optional<std::string> cgroup;
    // Set: the machine has no broker, but a worker for the one at this address.
    std::optional<std::string> join;
    std::optional<std::string> name;

    // These throw for a value that is malformed, and the first for a user that cannot serve.
    [[nodiscard]] launcher::Account service_account() const;
    [[nodiscard]] launcher::Allowed allowed(uid_t service) const;
    // Those that follow `rmgr`. Once checked, none needs quoting but the instance's folder.
    [[nodiscard]] std::vector<std::string> command_for(const Instance& instance) const;
    void check() const;

    // For `rmgr start`. True if the file changed.
    bool save(const Instance& instance) const;
    // Not set if there is no file. Throws if anybody but root could have written it.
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
