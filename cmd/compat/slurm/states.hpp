// Our jobs under Slurm's ids, states and reasons.
#pragma once

#include "cmd/compat/jobs.hpp"
#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

// How long a job that has ended still shows in `squeue -t all` and `scontrol show job`.
constexpr Duration least_job_age = std::chrono::minutes{5};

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

struct StateName {
    std::string_view brief;
    std::string_view full;
};
StateName state_of(const Entry& entry);
std::string reason_of(const Entry& entry);
// `7:0`.
std::string exit_code_of(const Entry& entry);
std::string dependencies_of(const Entry& entry);
std::int64_t cpus_of(const Entry& entry);
// `cpu=2,mem=4G,node=1`.
std::string resources_of(const Entry& entry);
std::string nodes_of(const Entry& entry);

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
    [[nodiscard]] bool passes_but_for_state(const JobRecord& job) const;

private:
    Words names_, users_, queues_, accounts_, nodes_, states_;
    bool has_states_;
};

// `1:02:03` as squeue writes it, and `01:02:03` as sacct does.
std::string brief_time(Duration duration);
std::string full_time(Duration duration);
std::string moment_text(std::optional<WallTime> time, std::string_view otherwise);
// `4G`, `2000M`.
std::string memory_text(std::optional<Bytes> size);

}  // namespace rmgr::compat::slurm
