// Handles users and file ownership, for the steps that root takes before it becomes the service
// user.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace rmgr {

// While this object exists, root has only that user's rights, so a link that the user has created
// gives no extra access. Throws.
class ActingAs {
public:
    explicit ActingAs(uid_t user);
    ActingAs(const ActingAs&) = delete;
    ActingAs& operator=(const ActingAs&) = delete;
    ~ActingAs();

private:
    gid_t group_;
};

// Returns why somebody other than root and `trusted` could change `path` or a folder above it, or
// nothing if nobody can.
std::optional<std::string> open_to_others(const std::string& path, uid_t trusted = 0);

// Creates the folder for `user`, or checks that it is theirs, and gives it `mode`. Returns true if
// that changed anything. Throws.
bool provide_folder(const std::string& path, uid_t user, gid_t group, mode_t mode);

// Atomically gives the file this content. Returns false if it had that content already. Throws.
bool provide_file(const std::string& path, const std::string& content, mode_t mode);

std::optional<uid_t> owner_of_file(const std::string& path);
std::string user_name_of(uid_t user);

// A directory may hold any number, so only the first of them are listed.
std::map<std::string, uid_t> list_users(const std::function<bool(uid_t)>& is_wanted);

}  // namespace rmgr
