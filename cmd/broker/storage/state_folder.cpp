#include "cmd/broker/storage/state_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {

// Closing an O_PATH descriptor, unlike any other, leaves SQLite's locks on the file alone.
StateFolder::StateFolder(const Instance& instance)
    : instance_(instance), database_(::open(instance.database().c_str(), O_PATH | O_CLOEXEC)) {}

bool StateFolder::is_lost() const {
    struct stat ours{};
    struct stat there{};
    if (::fstat(database_.get(), &ours) != 0) return false;
    if (::stat(instance_.database().c_str(), &there) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return ours.st_dev != there.st_dev || ours.st_ino != there.st_ino;
}

bool StateFolder::is_deleted() const {
    struct stat ours{};
    return ::fstat(database_.get(), &ours) == 0 && ours.st_nlink == 0;
}

// No error here has the kind `storage`, because that would fail the whole batch.
std::optional<Error> StateFolder::find_problem() const {
    const std::string& state = instance_.state;
    if (is_lost()) {
        const std::string subject = path_exists(state)
                                        ? "the database in the state folder " + printable(state)
                                        : "the state folder " + printable(state);
        if (is_deleted()) {
            return Error{ErrorKind::refused, subject + " was deleted",
                         "once no job runs, 'rmgr restart' saves the queue there again and "
                         "continues; 'rmgr stop --cancel' ends all jobs"};
        }
        std::error_code ignored;
        const auto place = std::filesystem::read_symlink(
            fmt::format("/proc/self/fd/{}", database_.get()), ignored);
        return Error{ErrorKind::refused,
                     fmt::format("{} was moved, and the database is now {}", subject,
                                 printable(place.string())),
                     "move it back, and the queue continues"};
    }
    for (const std::string& folder : {state, instance_.logs(), instance_.spool()}) {
        // A missing folder of logs or spool is made again when a job needs it.
        if (::access(folder.c_str(), W_OK | X_OK) == 0 || errno == ENOENT) continue;
        const int code = errno;
        const Error cause = system_failure("cannot write to " + printable(folder), code);
        return Error{ErrorKind::refused, cause.what(),
                     code == EACCES ? fmt::format("run 'chmod -R u+rwX {}'", shell_word(folder))
                                    : "make it writable again, and the queue continues"};
    }
    return std::nullopt;
}

}  // namespace rmgr
