// Selects the jobs for squeue, sacct and scancel.
#pragma once

#include "cmd/compat/common/entries.hpp"
#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

// Applies the options `name`, `user`, `partition`, `account`, `states` and `nodelist`. Each takes a
// list.
class Filter {
public:
    explicit Filter(const Options& options);

    [[nodiscard]] bool has_states() const { return has_states_; }
    [[nodiscard]] bool is_empty() const;
    // Narrows the selector, so that the broker sends few jobs that `passes` will drop.
    void narrow(Selector& select) const;
    [[nodiscard]] bool passes(const Entry& entry) const;

private:
    Words names_, users_, queues_, accounts_, nodes_, states_;
    bool has_states_;
};

}  // namespace rmgr::compat::slurm
