// Niceness and I/O priority, as `nice` and `ionice` set them. They travel among a job's soft
// limits, as `niceness=N` and `ioprio=N`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/pool/machine.hpp"

namespace rmgr {

// What is not set stays as it is.
struct Priority {
    std::optional<int> niceness;
    std::optional<int> io;

    // As far as the kernel allows. Safe between clone and exec.
    void apply() const;
};

// Undoes `nice`, `ionice` and `chrt` for this process, as far as the kernel allows.
void reset_priority();

void add_own_priority(std::vector<std::string>& soft);
// The least niceness that a child of this process can have.
void add_highest_priority(std::vector<std::string>& hard);

// What a child of this process must set.
Priority priority_change_to_reach(const std::vector<std::string>& soft);

// A one-line warning, if the job will be nicer than its submitter.
std::optional<std::string> priority_out_of_reach(const std::vector<std::string>& soft,
                                                 const std::vector<std::string>& hard);
// Set if no job can have the usual niceness.
std::optional<Limitation> priority_limitation(const std::vector<std::string>& hard);

}  // namespace rmgr
