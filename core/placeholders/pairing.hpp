// Pairs the tasks of two arrays for --after-each, by the values in the columns that they share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// Returns the parents of --after-each.
std::vector<JobId> followed_parents(const Rules& rules);
// Returns true if the job's values and those of its parents could be in different orders.
bool needs_pairing(const JobSpec& spec);

struct TaskTable {
    std::string owner;  // Messages use this name for the job.
    std::vector<std::string> names;
    std::map<TaskId, std::vector<std::string>> tasks;

    // Returns a table with the job's column names and no tasks.
    static TaskTable of(std::string owner, const JobSpec& spec);
};

// Two columns are shared if they have the same name and a value in common. The lines of --each are
// compared with every column. If nothing matches, stems are compared, so that `in/a.fastq.gz` and
// `out/a.bam` count as one value.
class Pairing {
public:
    Pairing(const TaskTable& child, const TaskTable& parent);

    [[nodiscard]] bool is_related() const { return !links_.empty(); }
    // Returns true if tasks with the same number agree in the shared columns.
    [[nodiscard]] bool is_by_number() const { return first_mismatch() == child_->tasks.end(); }
    // Gives each task of the child its partner's number. Throws unless the pairing is one to one.
    [[nodiscard]] TaskTable renumbered() const;

    void require_by_number() const;
    // Throws if two columns have the same name, but no value is shared.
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
