// Handles niceness and I/O priority, as `nice` and `ionice` set them. They are stored among a job's
// soft limits, as `niceness=N` and `ioprio=N`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/pool/machine.hpp"

namespace rmgr {

// A member that is not set is left unchanged.
struct Priority {
    std::optional<int> niceness;
    std::optional<int> io;

    // Applies as much as the kernel allows. It is safe between clone and exec.
    void apply() const;
};

// Undoes `nice`, `ionice` and `chrt` for this process, as far as the kernel allows.
void reset_priority();

void add_own_priority(std::vector<std::string>& soft);
// Adds the lowest niceness that a child of this process can have.
void add_highest_priority(std::vector<std::string>& hard);

// Returns what a child of this process must set to get the priority in `soft`.
Priority priority_change_to_reach(const std::vector<std::string>& soft);

// Returns a one-line warning if the job will be nicer than its submitter.
std::optional<std::string> priority_out_of_reach(const std::vector<std::string>& soft,
                                                 const std::vector<std::string>& hard);
// Returns a limitation if no job can have the normal niceness.
std::optional<Limitation> priority_limitation(const std::vector<std::string>& hard);

}  // namespace rmgr
