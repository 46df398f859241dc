#include "exec/system/ownership.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/messages/pool.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {

// NOLINTBEGIN(concurrency-mt-unsafe): only the main thread
ActingAs::ActingAs(uid_t user) : group_(::getegid()) {
    const passwd* entry = ::getpwuid(user);
    if (entry == nullptr || ::setegid(entry->pw_gid) != 0 || ::seteuid(user) != 0)
        throw system_failure("cannot act as " + user_name_of(user));
}

std::string user_name_of(uid_t user) {
    const passwd* entry = ::getpwuid(user);
    return entry != nullptr ? entry->pw_name : std::to_string(user);
}
// NOLINTEND(concurrency-mt-unsafe)

ActingAs::~ActingAs() {
    const int saved = errno;
    if (::seteuid(0) != 0 || ::setegid(group_) != 0) std::abort();
    errno = saved;
}

std::optional<uid_t> owner_of_file(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? std::optional{status.st_uid} : std::nullopt;
}

std::optional<std::string> open_to_others(const std::string& path, uid_t trusted) {
    std::error_code ignored;
    // Both the path as given and the path that its links lead to are checked.
    for (std::string part : {path, std::filesystem::weakly_canonical(path, ignored).string()}) {
        for (bool is_last = true; !part.empty(); part = parent_of(part), is_last = false) {
            struct stat status{};
            if (::stat(part.c_str(), &status) != 0) continue;
            if (status.st_uid != 0 && status.st_uid != trusted)
                return fmt::format("{} belongs to {}", printable(part),
                                   user_name_of(status.st_uid));
            // In a folder such as /tmp, others cannot replace what is not theirs.
            const bool guarded = !is_last && (status.st_mode & S_ISVTX) != 0;
            const mode_t writers = S_IWOTH | (status.st_gid == 0 ? 0 : S_IWGRP);
            if ((status.st_mode & writers) != 0 && !guarded)
                return fmt::format("other users can write to {}", printable(part));
        }
    }
    return std::nullopt;
}

bool provide_folder(const std::string& path, uid_t user, gid_t group, mode_t mode) {
    const bool made = ::mkdir(path.c_str(), mode) == 0;
    const UniqueFd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    struct stat status{};
    if (!folder || ::fstat(folder.get(), &status) != 0) {
        const int code = errno;
        throw system_failure(
            "cannot create the folder " + printable(path), code,
            code == ENOTDIR ? "it must not be a link; mount a disk there instead" : "");
    }
    if (status.st_uid == user && (status.st_mode & ALLPERMS) == mode) return made;
    if (status.st_uid != user && (status.st_uid != 0 || !entries_of(path).empty())) {
        throw Error{ErrorKind::refused,
                    fmt::format("{} belongs to {}", printable(path), user_name_of(status.st_uid)),
                    fmt::format("name that user with --user, or run: chown -R {}: {}",
                                shell_word(user_name_of(user)), shell_word(path))};
    }
    if (::fchown(folder.get(), user, group) != 0 || ::fchmod(folder.get(), mode) != 0) {
        const int code = errno;
        throw system_failure("cannot change the owner of " + printable(path), code);
    }
    return true;
}

bool provide_file(const std::string& path, const std::string& content, mode_t mode) {
    if (read_file(path) == content) return false;
    std::string temporary = path + ".XXXXXX";
    const UniqueFd file{::mkostemp(temporary.data(), O_CLOEXEC)};
    if (file && write_all(file.get(), content) && ::fchmod(file.get(), mode) == 0 &&
        ::fsync(file.get()) == 0 && ::rename(temporary.c_str(), path.c_str()) == 0) {
        return true;
    }
    const int code = errno;
    if (file) ::unlink(temporary.c_str());
    throw system_failure("cannot write " + printable(path), code);
}

std::map<std::string, uid_t> list_users(const std::function<bool(uid_t)>& is_wanted) {
    std::map<std::string, uid_t> users;
    // NOLINTBEGIN(concurrency-mt-unsafe): one thread
    for (const passwd* entry = ::getpwent(); entry != nullptr && users.size() < most_listed_users;
         entry = ::getpwent()) {
        if (is_wanted(entry->pw_uid)) users.emplace(entry->pw_name, entry->pw_uid);
    }
    ::endpwent();
    // NOLINTEND(concurrency-mt-unsafe)
    return users;
}

}  // namespace rmgr
