#include "cmd/compat/slurm/filter.hpp"

#include <algorithm>

#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/slurm/states.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr::compat::slurm {

Filter::Filter(const Options& options)
    : names_(options.items("name")),
      users_(options.items("user")),
      queues_(options.items("partition")),
      accounts_(options.items("account")),
      nodes_(expand_hosts(options.value("nodelist").value_or(""))),
      has_states_(options.has("states")) {
    for (std::string& user : users_) {
        if (const auto id = parse_integer(user)) user = user_name_of(static_cast<uid_t>(*id));
    }
    if (options.has("me")) users_ = {own_user_name()};
    for (const std::string& word : options.items("states"))
        std::ranges::move(states_called(word), std::back_inserter(states_));
}

bool Filter::is_empty() const {
    return names_.empty() && users_.empty() && queues_.empty() && accounts_.empty() &&
           nodes_.empty() && !has_states_;
}

void Filter::narrow(Selector& select) const {
    if (names_.size() == 1) select.name = names_.front();
    if (users_.size() == 1) select.user = users_.front();
}

bool Filter::passes(const Entry& entry) const {
    const JobRecord& job = entry.job;
    // A client filters by the partition that it requested, but the job may have got the default
    // one.
    const bool fell_back = std::ranges::any_of(queues_, [&](const std::string& name) {
        return allows(list_items(find_variable(job.tags, "queues").value_or("?")), name);
    });
    return allows(names_, job.name) && allows(users_, job.user) &&
           (allows(queues_, job.queue) || fell_back) &&
           allows(accounts_, job.account.value_or("")) && allows(states_, state_of(entry).brief) &&
           (nodes_.empty() || std::ranges::find_first_of(nodes_, job.nodes) != nodes_.end());
}

}  // namespace rmgr::compat::slurm
