// The forms of Slurm's values. The readers throw a usage error that shows the right form.
#pragma once

#include <functional>
#include <span>

#include "cmd/compat/script.hpp"
#include "core/base/units.hpp"

namespace rmgr::compat::slurm {

// In whole minutes. Not set: no limit.
std::optional<Duration> parse_time_limit(std::string_view text);
Bytes parse_memory(std::string_view text);
// `now+2hours`, `noon`, `16:00`, `2026-01-31T14:00`. A time of day is the next such, or today's.
enum class Day : std::uint8_t { next, today };
WallTime parse_moment(std::string_view text, Day day);

// `n[01-03],gpu7`.
Words expand_hosts(std::string_view list);
// `SLURM_CPUS_PER_TASK` for `cpus-per-task`.
std::string variable_for(std::string_view option, std::string_view prefix = "SLURM_");
// `2(x3),1`.
std::string counts_text(std::span<const std::int64_t> counts);
// So many tasks, dealt to the nodes in blocks.
std::vector<std::int64_t> tasks_by_node(std::int64_t tasks, std::int64_t nodes);

// `field` gives what `%j` or `%4a` stands for, and `plain` what other text does.
using PatternField = std::function<std::optional<std::string>(char letter, std::size_t width)>;
std::string expand_pattern(std::string_view pattern, const PatternField& field,
                           const std::function<std::string(std::string_view)>& plain);

// `1:02:03` as squeue writes it, and `01:02:03` as sacct does.
std::string brief_time(Duration duration);
std::string full_time(Duration duration);
std::string moment_text(std::optional<WallTime> time, std::string_view otherwise);
// `4G`, `2000M`.
std::string memory_text(std::optional<Bytes> size);

}  // namespace rmgr::compat::slurm
