#include "cmd/broker/clients/person.hpp"

#include <grp.h>

#include <algorithm>

#include "exec/system/ownership.hpp"

namespace rmgr {

Person::Person(UserId id) : id_(id), name_(user_name_of(id)) {}

const std::optional<launcher::Account>& Person::account() const {
    if (!account_) {
        account_ = launcher::find_account(name_.c_str());
        if (*account_ && (*account_)->uid != id_) account_->reset();
    }
    return *account_;
}

bool Person::is_among(const std::vector<std::string>& users) const {
    return std::ranges::any_of(users, [&](const std::string& entry) {
        if (!entry.starts_with('@')) return entry == name_;
        const auto [known, fresh] = memberships_.try_emplace(entry, false);
        if (fresh && account()) {
            const group* found =
                ::getgrnam(&entry[1]);  // NOLINT(concurrency-mt-unsafe): one thread
            known->second =
                found != nullptr && std::ranges::count(account()->groups, found->gr_gid) > 0;
        }
        return known->second;
    });
}

}  // namespace rmgr
