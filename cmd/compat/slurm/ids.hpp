// Converts between our jobs and tasks and Slurm's ids.
#pragma once

#include "cmd/compat/common/entries.hpp"

namespace rmgr::compat::slurm {

struct NamedId {
    JobId id = 0;
    std::optional<Numbering> tasks;
};
// Parses `12`, `12_3` or `12_[1-4,7]`. A step after a dot is ignored.
std::optional<NamedId> parse_id(std::string_view text);
// Splits a list at the commas outside brackets.
Words ids_in(std::string_view list);

struct FoundJob {
    JobRecord job;
    std::optional<Numbering> tasks;
};
// The id may be that of a single task of an array.
std::optional<FoundJob> look_up(Client& client, const NamedId& named);
// Selects the jobs that exist. Throws if a word is not an id.
Selector select_ids(Client& client, const Words& words);

std::string id_of(const Entry& entry);
std::string tasks_of(const Entry& entry);
JobId raw_id_of(const Entry& entry);

}  // namespace rmgr::compat::slurm
