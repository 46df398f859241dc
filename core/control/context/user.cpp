#include "core/control/context/user.hpp"

#include <algorithm>

namespace rmgr::control {

const std::optional<Account>& User::account() const {
    if (!account_) {
        account_ = host_->find_account(name_);
        if (*account_ && (*account_)->id != id_) account_->reset();
    }
    return *account_;
}

bool User::is_among(const std::vector<std::string>& users) const {
    return std::ranges::any_of(users, [&](const std::string& entry) {
        if (!entry.starts_with('@')) return entry == name_;
        const auto [membership, is_new] = memberships_.try_emplace(entry, false);
        if (const auto& own = account(); is_new && own) {
            const auto group = host_->find_group(entry.substr(1));
            membership->second = group && std::ranges::count(own->groups, *group) > 0;
        }
        return membership->second;
    });
}

}  // namespace rmgr::control
