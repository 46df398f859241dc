#include "exec/job/line_buffering.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/location.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view preload = "LD_PRELOAD=/usr/libexec/coreutils/libstdbuf.so";
// A program's imports are near its start. One with more of them than fit here is left alone.
constexpr std::size_t examined_bytes = 32 * kib;

bool is_plain_c_program(const std::string& path) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    std::string start(examined_bytes, '\0');
    if (::read(file.get(), start.data(), start.size()) <= 0) return false;
    const auto has = [&](std::string_view name) { return start.find(name) != std::string::npos; };
    // The library suits only 64-bit programs, and a sanitizer insists on being loaded first.
    return start.starts_with("\177ELF\2") && has("\0libc.so.6\0"sv) && has("\0GLIBC_"sv) &&
           std::ranges::none_of(std::array{"execv"sv, "execl"sv, "system\0"sv, "popen\0"sv,
                                           "posix_spawn"sv, "san.so"sv, "san_"sv, "libpython"sv},
                                has);
}

}  // namespace

std::vector<const char*> line_buffering_variables(const Launch& launch) {
    if (!launch.native || !launch.discard_empty_log) return {};
    const std::string& program = launch.command.front();
    const bool is_awk = last_name_of(program).ends_with("awk");
    // The system's own programs are mostly filters and short tasks, which this would only slow.
    const bool is_users = program.find('/') != std::string::npos && !program.starts_with("/usr/") &&
                          !program.starts_with("/bin/") && !program.starts_with("/proc/");
    if ((!is_awk && !is_users) || find_variable(launch.context.environment, "LD_PRELOAD") ||
        ::access(&preload[preload.find('/')], R_OK) != 0)
        return {};
    if (!is_awk &&
        !is_plain_c_program(program.starts_with('/') ? program : launch.cwd + '/' + program))
        return {};
    return {preload.data(), "_STDBUF_O=L"};
}

}  // namespace rmgr
