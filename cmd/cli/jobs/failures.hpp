// What went wrong in a batch, in a bounded number of lines however much did.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cmd/client/client.hpp"

namespace rmgr::cli {

// A failed task's last lines of errors, printable. Throws if its log cannot be read.
std::vector<std::string> last_error_lines(const JobRecord& job);

// Groups the first failed tasks by their cause and their last error line.
class Failures {
public:
    struct Group {
        std::string key;
        JobRecord first;
        std::vector<std::string> error_lines;  // of the first
        std::vector<std::string> ids;

        // `tasks 12.3, 12.7 (align) failed: it exited with code 1`, and the lines below it.
        [[nodiscard]] std::string text() const;
    };

    // Adds the failed tasks of these jobs, for as long as there is room.
    void gather(Client& client, Selector select);
    [[nodiscard]] bool is_full() const;
    // In the order of their first failures.
    [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
    // How many failures the groups account for.
    [[nodiscard]] std::int64_t grouped() const { return grouped_; }

private:
    void add(JobRecord job);

    std::vector<Group> groups_;
    std::int64_t examined_ = 0;
    std::int64_t grouped_ = 0;
};

}  // namespace rmgr::cli
