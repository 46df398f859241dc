// Finds the tasks of two arrays that are about the same thing, by the columns that they share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// The parents of --after-each.
std::vector<JobId> followed_parents(const Rules& rules);
// Whether its own values, or those of several parents, could be in different orders.
bool needs_pairing(const JobSpec& spec);

struct TaskTable {
    std::string owner;  // for messages
    std::vector<std::string> names;
    std::map<TaskId, std::vector<std::string>> tasks;

    // With the names of the job's values, and no tasks yet.
    static TaskTable of(std::string owner, const JobSpec& spec);
};

// Columns are shared if they have one name and a value in common. The lines of a list are compared
// with every column. Failing that, `in/a.fastq.gz` and `out/a.bam` count as one value.
class Pairing {
public:
    Pairing(const TaskTable& child, const TaskTable& parent);

    [[nodiscard]] bool is_related() const { return !links_.empty(); }
    // Whether tasks of the same number agree in the shared columns.
    [[nodiscard]] bool is_by_number() const { return first_mismatch() == child_->tasks.end(); }
    // The child with its parent's numbers. Throws unless each task has a partner of its own.
    [[nodiscard]] TaskTable renumbered() const;

    void require_by_number() const;
    // Throws if columns have one name, and yet nothing is shared.
    void require_common_values() const;

private:
    using Values = std::vector<std::string>;
    struct Link {
        std::size_t child = 0;
        std::size_t parent = 0;
    };

    void find_links();
    [[nodiscard]] std::string_view compared(std::string_view value) const;
    [[nodiscard]] std::vector<std::string_view> key(const Values& values,
                                                    std::size_t Link::* side) const;
    [[nodiscard]] std::string describe(const TaskTable& table, const Values& values,
                                       std::size_t Link::* side) const;
    [[nodiscard]] std::map<TaskId, Values>::const_iterator first_mismatch() const;

    const TaskTable* child_;
    const TaskTable* parent_;
    bool by_stem_ = false;
    std::vector<Link> links_;
};

}  // namespace rmgr
