// Parses and formats values as Slurm writes them. The parsers throw a usage error that shows the
// form.
#pragma once

#include <functional>
#include <span>

#include "cmd/compat/common/script.hpp"
#include "core/base/units.hpp"

namespace rmgr::compat::slurm {

// Rounds up to whole minutes. Returns nothing for no limit.
std::optional<Duration> parse_time_limit(std::string_view text);
Bytes parse_memory(std::string_view text);
// Accepts `now+2hours`, `noon`, `16:00` and `2026-01-31T14:00`. `Day` says whether a time of day
// means its next occurrence or today's.
enum class Day : std::uint8_t { next, today };
WallTime parse_timestamp(std::string_view text, Day day);

// Expands a list such as `n[01-03],gpu7`.
Words expand_hosts(std::string_view list);
// Turns `cpus-per-task` into `SLURM_CPUS_PER_TASK`.
std::string variable_for(std::string_view option, std::string_view prefix = "SLURM_");
// Returns text such as `2(x3),1`.
std::string counts_text(std::span<const std::int64_t> counts);
// Divides the tasks among the nodes as evenly as possible.
std::vector<std::int64_t> tasks_by_node(std::int64_t tasks, std::int64_t nodes);

// `field` expands `%j` or `%4a`, and `plain` converts the other text.
using PatternField = std::function<std::optional<std::string>(char letter, std::size_t width)>;
std::string expand_pattern(std::string_view pattern, const PatternField& field,
                           const std::function<std::string(std::string_view)>& plain);

// `brief_time` gives `1:02:03` like squeue, and `full_time` gives `01:02:03` like sacct.
std::string brief_time(Duration duration);
std::string full_time(Duration duration);
std::string timestamp_text(std::optional<WallTime> time, std::string_view otherwise);
// Returns text such as `4G` or `2000M`.
std::string memory_text(std::optional<Bytes> size);

}  // namespace rmgr::compat::slurm
