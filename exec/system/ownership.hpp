// Whose files are whose, for the steps that root takes before it hands over to a service user.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace rmgr {

// While one exists, root has only that user's rights, so a link that the user has laid leads
// nowhere new. Throws.
class ActingAs {
public:
    explicit ActingAs(uid_t user);
    ActingAs(const ActingAs&) = delete;
    ActingAs& operator=(const ActingAs&) = delete;
    ~ActingAs();

private:
    gid_t group_;
};

// Why somebody other than root and `trusted` could change what is at `path`, through it or through
// a folder above it. Not set if nobody can.
std::optional<std::string> open_to_others(const std::string& path, uid_t trusted = 0);

// Makes the folder for `user`, or checks that it is theirs, and gives it `mode`. True if that
// changed anything. Throws.
bool provide_folder(const std::string& path, uid_t user, gid_t group, mode_t mode);

// Gives the file this content in one step, unless it has it. True if it did not. Throws.
bool provide_file(const std::string& path, const std::string& content, mode_t mode);

std::optional<uid_t> owner_of_file(const std::string& path);
std::string user_name_of(uid_t user);

// A directory may hold any number, so only the first of them are listed.
constexpr std::size_t most_listed_users = 500;
std::map<std::string, uid_t> list_users(const std::function<bool(uid_t)>& is_wanted);

}  // namespace rmgr
