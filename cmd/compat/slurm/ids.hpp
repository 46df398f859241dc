// Our jobs and tasks under Slurm's ids.
#pragma once

#include "cmd/compat/entries.hpp"

namespace rmgr::compat::slurm {

struct NamedId {
    JobId id = 0;
    std::optional<Numbering> tasks;
};
// `12`, `12_3` or `12_[1-4,7]`. A step after a dot is passed over.
std::optional<NamedId> parse_id(std::string_view text);
// At the commas outside brackets.
Words ids_in(std::string_view list);

struct Found {
    JobRecord job;
    std::optional<Numbering> tasks;
};
// The id may be the serial of a task.
std::optional<Found> look_up(Client& client, const NamedId& named);
// Of those that exist. Throws for a word that is no id.
Selector select_ids(Client& client, const Words& words);

std::string id_of(const Entry& entry);
std::string tasks_of(const Entry& entry);
JobId raw_id_of(const Entry& entry);

}  // namespace rmgr::compat::slurm
