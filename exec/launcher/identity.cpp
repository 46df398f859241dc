#include "exec/launcher/identity.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <linux/keyctl.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace rmgr::launcher {
namespace {

// Whoever started us may have set the bits that keep capabilities across a change of user.
bool drop_capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    return ::syscall(SYS_capset, &header, none.data()) == 0;
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): one thread
std::optional<Account> find_account(const char* name) {
    const passwd* entry = ::getpwnam(name);
    if (entry == nullptr) return std::nullopt;
    Account account{entry->pw_name, entry->pw_uid, entry->pw_gid, {}};
    for (int count = 64;;) {
        account.groups.resize(static_cast<std::size_t>(count));
        const int found = ::getgrouplist(name, account.gid, account.groups.data(), &count);
        if (found < 0 && std::cmp_less_equal(count, account.groups.size())) return std::nullopt;
        if (found < 0) continue;
        account.groups.resize(static_cast<std::size_t>(found));
        return account;
    }
}

bool Allowed::includes(const Account& account) const {
    const auto has_member = [&](const std::string& name) {
        const group* entry = ::getgrnam(name.c_str());
        return entry != nullptr && std::ranges::count(account.groups, entry->gr_gid) > 0;
    };
    const auto covers = [&](const auto& range) {
        return account.uid >= range.first && account.uid <= range.second;
    };
    return account.uid != 0 && account.uid != service &&
           (std::ranges::count(users, account.name) > 0 || std::ranges::any_of(ranges, covers) ||
            std::ranges::any_of(groups, has_member));
}
// NOLINTEND(concurrency-mt-unsafe)

bool become(const Account& account) {
    // The job must not inherit root's session keyring. If this call fails, no keys can be used at
    // all.
    ::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr);
    if (::setgroups(account.groups.size(), account.groups.data()) != 0 ||
        ::setresgid(account.gid, account.gid, account.gid) != 0 ||
        ::setresuid(account.uid, account.uid, account.uid) != 0 || !drop_capabilities()) {
        return false;
    }
    const bool is_them = ::getuid() == account.uid && ::geteuid() == account.uid &&
                         ::getgid() == account.gid && ::getegid() == account.gid;
    const bool can_return = ::setuid(0) == 0 || ::seteuid(0) == 0 || ::setgroups(0, nullptr) == 0;
    errno = EPERM;
    return is_them && !can_return;
}

}  // namespace rmgr::launcher
