// Looks up jobs and events for users.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/record.hpp"
#include "store/store.hpp"

namespace rmgr {

// A stretch of a listing in the order of ids.
struct Page {
    std::optional<JobId> from;
    std::int64_t limit = std::numeric_limits<std::int64_t>::max();
    bool newest_first = false;
};

class Catalogue {
public:
    Catalogue(Database& database, std::string log_directory)
        : database_(&database), log_directory_(std::move(log_directory)) {}

    // An id that names no job throws `not_found`, here and below.
    JobState state_of(JobId id);
    std::vector<JobId> select(const Selector& selector, const Page& page = {});
    JobRecord record(JobId id);
    // The logs that rmgr itself named, one for each attempt.
    std::vector<std::string> default_logs(JobId id);

    // The events of the jobs in `ids`, or of all if it is empty.
    std::vector<EventRecord> events(std::span<const JobId> ids, std::int64_t after,
                                    std::int64_t limit);
    // The cursor that `count` such events follow.
    std::int64_t cursor_before_last(std::span<const JobId> ids, std::int64_t count);

private:
    Error no_such_job(JobId id);

    Database* database_;
    std::string log_directory_;
};

// A job as it looks before anything has happened to it.
JobRecord new_record(const Submission& submission);

}  // namespace rmgr
