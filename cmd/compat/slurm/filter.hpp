// Which jobs squeue, sacct and scancel are to take.
#pragma once

#include "cmd/compat/entries.hpp"
#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

// The options `name`, `user`, `partition`, `account`, `states` and `nodelist`, which each take a
// list.
class Filter {
public:
    explicit Filter(const Options& options);

    [[nodiscard]] bool has_states() const { return has_states_; }
    [[nodiscard]] bool is_empty() const;
    // So that the broker sends little that `passes` will drop.
    void narrow(Selector& select) const;
    [[nodiscard]] bool passes(const Entry& entry) const;

private:
    Words names_, users_, queues_, accounts_, nodes_, states_;
    bool has_states_;
};

}  // namespace rmgr::compat::slurm
