// Decides which users may run jobs, and permanently turns a root process into one of those users.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace rmgr::launcher {

struct Account {
    std::string name;
    uid_t uid = 0;
    gid_t gid = 0;
    std::vector<gid_t> groups;
};

std::optional<Account> find_account(const char* name);

// Root's command line fixes this before the launcher starts. No request can change it.
struct Allowed {
    uid_t service = 0;  // refused like root, because its jobs could signal every executor
    std::vector<std::string> users;
    std::vector<std::string> groups;
    std::vector<std::pair<uid_t, uid_t>> ranges;

    [[nodiscard]] bool includes(const Account& account) const;
};

// Returns true only if root cannot be regained. After false, the process must do nothing more.
[[nodiscard]] bool become(const Account& account);

}  // namespace rmgr::launcher
