#include "cmd/cli/jobs/script_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "cmd/api/rows/text_file.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/launch/script.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {

std::optional<std::string> read_script_text(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        std::cmp_greater(status.st_size, most_script_bytes))
        return std::nullopt;
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    auto text = read_at_most(file.get(), most_script_bytes + 1);
    if (!text || text->size() > most_script_bytes || text->find('\0') != std::string::npos)
        return std::nullopt;
    return text;
}

std::optional<std::string> script_change_text(const JobRecord& job) {
    if (!job.script || !job.script_hash) return std::nullopt;
    const auto text = read_script_text(*job.script);
    if (text && fingerprint(*text) == job.script_hash) return std::nullopt;
    const bool is_gone = ::access(job.script->c_str(), R_OK) != 0;
    // The file may be closed to this user, or be on the other machine only.
    if (is_gone && (errno != ENOENT || job.submitted_on)) return std::nullopt;
    return fmt::format("{} {}; the job has its own copy", printable(*job.script),
                       is_gone ? "is gone" : "has changed since");
}

}  // namespace rmgr::cli
