#include "cmd/compat/htcondor/event_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "cmd/cli/output/print.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::htcondor {
namespace {

UniqueFd open_log(const std::string& path) {
    make_directories(path.substr(0, path.rfind('/') + 1), 0777);
    UniqueFd file{
        ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666)};
    if (!file) {
        const int code = errno;
        throw system_failure("cannot open the event log " + printable(path), code);
    }
    return file;
}

}  // namespace

std::string event_text(LogEvent event, JobId cluster, std::int64_t process, WallTime time,
                       std::string_view text) {
    return fmt::format("{:03} ({:03}.{:03}.000) {} {}\n...\n", static_cast<int>(event), cluster,
                       process, local_time(time, "%F %T"), text);
}

std::string address_of(std::string_view host) {
    return fmt::format("<127.0.0.1:0?alias={}>", printable(host));
}

void append_to_log(const std::string& path, std::string_view text) {
    if (write_all(open_log(path).get(), text)) return;
    const int code = errno;
    throw system_failure("cannot write the event log " + printable(path), code);
}

UniqueFd lock_log(const std::string& path) {
    UniqueFd file = open_log(path);
    // If the file system has no locks, two events may be written in the wrong order, which is
    // harmless.
    ::flock(file.get(), LOCK_EX);
    return file;
}

std::optional<std::string> SubmitEvents::locked_log() const {
    return processes_.empty() ? std::nullopt : std::optional{processes_.begin()->first};
}

void SubmitEvents::prepare() {
    lock_ = lock_log(processes_.begin()->first);
}

void SubmitEvents::write(JobId cluster) {
    const std::string line = "Job submitted from host: " + address_of(host_name());
    for (const auto& [log, processes] : processes_) {
        std::string text;
        processes.for_each([&](std::int64_t process) {
            text += event_text(LogEvent::submitted, cluster, process, wall_time(), line);
        });
        try {
            append_to_log(log, text);
        } catch (const Error& error) {
            note(error.line());  // The job has been queued anyway.
        }
    }
    lock_.reset();
}

}  // namespace rmgr::compat::htcondor
