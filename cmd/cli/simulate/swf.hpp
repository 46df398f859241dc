// Reads a trace in the Standard Workload Format, plain or gzip, as jobs for one machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/engine/replay.hpp"

namespace rmgr::cli {

constexpr std::size_t most_trace_jobs = 2'000'000;

// `-` is standard input. Unless `cpus` is given, the machine has the header's MaxProcs, or else is
// as large as the largest job.
Workload read_swf(const std::string& path, std::optional<std::int64_t> cpus);

}  // namespace rmgr::cli
