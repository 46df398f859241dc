// Writes the event log that `log =` names. Each event is appended whole, so jobs can share a log.
#pragma once

#include <map>

#include "cmd/compat/common/script.hpp"
#include "core/job/job.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::htcondor {

enum class LogEvent : std::uint8_t {
    submitted = 0,
    executing = 1,
    evicted = 4,
    terminated = 5,
    aborted = 9,
    suspended = 10,
    unsuspended = 11,
    held = 12,
    released = 13
};

// `text` is the rest of the event's first line, followed by any further lines.
std::string event_text(LogEvent event, JobId cluster, std::int64_t process, WallTime time,
                       std::string_view text);
// Returns `<127.0.0.1:0?alias=NAME>`, which is the form in which tools expect a host.
std::string address_of(std::string_view host);
void append_to_log(const std::string& path, std::string_view text);
// Waits for the lock on a log, and holds it for as long as the result lives.
UniqueFd lock_log(const std::string& path);

// Writes the `submitted` event of each job. Until then, a lock on one of the logs keeps the event
// log writer from writing later events.
class SubmitEvents {
public:
    void add(const std::string& log, std::int64_t process) { processes_[log].add(process); }
    [[nodiscard]] std::optional<std::string> locked_log() const;
    void prepare();
    void write(JobId cluster);

private:
    std::map<std::string, RangeSet> processes_;
    UniqueFd lock_;
};

}  // namespace rmgr::compat::htcondor
