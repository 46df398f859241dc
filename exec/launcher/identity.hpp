// Who may have jobs, and how a process of root's becomes one of them for good.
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

// Fixed by root's own command line before the launcher starts. Nothing that it is told changes it.
struct Allowed {
    uid_t service = 0;  // never allowed, like root: its jobs could signal every executor
    std::vector<std::string> users;
    std::vector<std::string> groups;
    std::vector<std::pair<uid_t, uid_t>> ranges;

    [[nodiscard]] bool includes(const Account& account) const;
};

// False unless root has been given up beyond recall; the process must then do nothing more.
[[nodiscard]] bool become(const Account& account);

}  // namespace rmgr::launcher
