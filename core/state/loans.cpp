// Tracks the CPUs that waiting attempts have lent. A node's load counts such a CPU once, although
// both the lender and the borrower have it in their shares. Loans are not stored: without its loans
// a node is only overbooked, so nothing starts there until the attempts wait again or end.
#include <algorithm>

#include "core/state/cluster_state.hpp"

namespace rmgr {

void ClusterState::set_waits(Waits waits) {
    std::erase_if(waits, [&](const auto& wait) {
        const auto found = attempts_.find(wait.first);
        return found == attempts_.end() || found->second.state() != JobState::running;
    });
    waits_ = std::move(waits);
    end_loans([&](const Loan& loan) { return !waits_.contains(loan.lender); });
}

std::int64_t ClusterState::lendable(const AttemptKey& lender, NodeId node,
                                    const RangeSet* pinned) const {
    if (!waits_.contains(lender) || !is_on(lender, node)) return 0;
    const Share& share = share_on(attempts_.at(lender).allocation, node);
    std::int64_t cpus = share.cpus;
    for (const Loan& loan : loans_) {
        if (loan.lender == lender && loan.node == node) cpus -= loan.cpus;
    }
    if (pinned == nullptr || share.pinned.empty()) return cpus;
    return std::min(cpus, share.pinned.shared_with(*pinned).size());
}

std::int64_t ClusterState::borrowed(const AttemptKey& borrower, NodeId node) const {
    std::int64_t cpus = 0;
    for (const Loan& loan : loans_) {
        if (loan.borrower == borrower && loan.node == node) cpus += loan.cpus;
    }
    return cpus;
}

void ClusterState::lend(const AttemptKey& lender, const AttemptKey& borrower) {
    if (lender == borrower || attempts_.at(borrower).state() != JobState::running) return;
    for (const Share& share : attempts_.at(borrower).allocation) {
        const std::int64_t cpus = std::min(share.cpus - borrowed(borrower, share.node),
                                           lendable(lender, share.node, &share.pinned));
        if (cpus == 0) continue;
        occupy(borrower, -1);
        loans_.push_back({lender, borrower, share.node, cpus});
        pool_.lend_cpus({{.node = share.node, .cpus = cpus}});
        occupy(borrower, 1);
    }
}

void ClusterState::end_loans(const std::function<bool(const Loan&)>& ends) {
    for (auto entry = loans_.begin(); entry != loans_.end();) {
        const Loan loan = *entry;
        if (!ends(loan)) {
            ++entry;
            continue;
        }
        occupy(loan.borrower, -1);
        entry = loans_.erase(entry);
        pool_.reclaim_cpus({{.node = loan.node, .cpus = loan.cpus}});
        occupy(loan.borrower, 1);
    }
}

void ClusterState::end_loans_of(const AttemptKey& key) {
    waits_.erase(key);
    end_loans([&](const Loan& loan) { return loan.lender == key || loan.borrower == key; });
}

// A lender and its borrower may be pinned to the same CPUs, which stay pinned while either runs.
void ClusterState::keep_others_pinned(const Allocation& released) {
    for (const Share& share : released) {
        if (share.pinned.empty()) continue;
        for (const Occupancy& occupancy : occupancies_on(share.node)) {
            const Attempt& other = attempts_.at(occupancy.key);
            if (occupancy.plain || other.paused) continue;
            pool_.reclaim_cpus(
                {{.node = share.node, .pinned = share_on(other.allocation, share.node).pinned}});
        }
    }
}

}  // namespace rmgr
