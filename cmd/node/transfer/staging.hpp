// Staging copies the files of --send into a job's scratch directory, and those of --fetch out of
// it.
#pragma once

#include <span>
#include <string>

namespace rmgr {

// Stages in if `fetched` is empty, and otherwise stages those paths out. Returns an exit code. The
// last line that it prints becomes the job's `detail`.
int stage_files(const std::string& scratch, std::span<const std::string> fetched);

}  // namespace rmgr
