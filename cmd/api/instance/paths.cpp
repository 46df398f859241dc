#include "cmd/api/instance/paths.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "exec/system/system.hpp"

namespace rmgr {

std::string physical_directory() {
    std::array<char, PATH_MAX> path{};
    if (::getcwd(path.data(), path.size()) != nullptr) return path.data();
    throw system_failure("cannot find the current directory", errno, "change to one that exists");
}

std::string absolute_path(std::string_view path) {
    return path.starts_with('/') ? std::string{path} : absolute_path(path, physical_directory());
}

std::string absolute_path(std::string_view path, std::string_view directory) {
    if (path.starts_with('/')) return std::string{path};
    if (path.starts_with("./")) path.remove_prefix(2);
    return fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", path);
}

bool same_file(const std::string& one, const std::string& other) {
    if (one == other) return true;
    struct stat first{};
    struct stat second{};
    return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace rmgr
