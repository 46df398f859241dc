// Summarizes the failed tasks of a batch in a few lines, however many there are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Returns a failed task's last error lines, as printable text. Throws if its log cannot be read.
std::vector<std::string> last_error_lines(const JobRecord& job);

// Groups the first failed tasks by their cause and their last error line.
class Failures {
public:
    struct Group {
        std::string key;
        JobRecord first;
        std::vector<std::string> error_lines;  // of the first task
        std::vector<std::string> ids;

        // Returns the first task's outcome and error lines, and the ids of the other tasks.
        [[nodiscard]] std::string text() const;
    };

    // Adds the failed tasks of these jobs, until `is_full` returns true.
    void gather(Client& client, Selector select);
    [[nodiscard]] bool is_full() const;
    // The groups are in the order of their first failures.
    [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
    // Returns how many failed tasks are in the groups.
    [[nodiscard]] std::int64_t grouped() const { return grouped_; }

private:
    void add(JobRecord job);

    std::vector<Group> groups_;
    std::int64_t examined_ = 0;
    std::int64_t grouped_ = 0;
};

}  // namespace rmgr::cli
