// Finds an instance through `rmgr uri`, and gets its broker back after a crash.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connection.hpp"
#include "json.hpp"

namespace librmgr {

class Instance {
public:
    explicit Instance(const char* name);

    // The job of this instance that we run in.
    [[nodiscard]] std::optional<std::int64_t> enclosing_job() const { return enclosing_job_; }
    // With these keys, a request that waits lends the CPUs of that job.
    void name_waiter(Json& request) const;
    // Restarts a broker that crashed, never one that was stopped.
    [[nodiscard]] Connection connect(Deadline deadline) const;

private:
    [[nodiscard]] std::string ask_for_uri() const;

    // As they were at first, so that `rmgr uri` means the same instance each time.
    std::vector<std::string> command_;
    std::vector<std::string> environment_;
    Descriptor directory_;

    std::string socket_;
    std::optional<std::int64_t> enclosing_job_;
    std::optional<std::int64_t> enclosing_task_;
};

std::vector<std::string> own_environment();

}  // namespace librmgr
