#include "cmd/api/job/inheritance.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "cmd/api/instance/paths.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/inherited_variables.hpp"
#include "core/launch/job_environment.hpp"
#include "exec/process/self.hpp"
#include "exec/process/soft_limits.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

// Returns the directory as the user's shell names it, with symbolic links, if $PWD is still
// correct.
std::string current_directory() {
    const std::string physical = physical_directory();
    const std::string logical = variable("PWD").value_or("");
    const bool usable = logical != physical && logical.starts_with('/') &&
                        (logical + '/').find("/../") == std::string::npos &&
                        same_file(logical, ".");
    return usable ? logical : physical;
}

// Removes `.` and repeated slashes. Only the file system knows where `..` leads after a link.
std::string tidy(const std::string& path) {
    std::string result;
    for (const std::string_view part : split(path, '/')) {
        if (part == "..") {
            std::array<char, PATH_MAX> real{};
            return ::realpath(path.c_str(), real.data()) != nullptr ? real.data() : path;
        }
        if (!part.empty() && part != ".") (result += '/') += part;
    }
    return result.empty() ? "/" : result;
}

std::int64_t own_umask() {
    const mode_t mask = ::umask(0);
    ::umask(mask);
    return mask;
}

}  // namespace

void check_directory(const std::string& path) {
    if (::access((path + "/.").c_str(), X_OK) == 0) return;
    const int code = errno;
    throw system_failure("cannot run in " + printable(path), code,
                         "give -C a directory that you can enter");
}

std::vector<std::string> environment_for(const JobOptions& options) {
    return job_environment(options.inherited ? *options.inherited : own_environment(),
                           options.variables, options.clean_environment);
}

std::vector<std::string> step_environment() {
    std::vector<std::string> entries = own_environment();
    drop_own_variables(entries);
    return entries;
}

Context context_for(const JobOptions& options) {
    Context context{environment_for(options), own_umask(), own_soft_limits()};
    validate(context);
    return context;
}

std::vector<std::string> search_path_for(const JobOptions& options) {
    const auto is_path = [](std::string_view entry) { return entry.starts_with("PATH="); };
    const auto given =
        std::ranges::find_if(options.variables.crbegin(), options.variables.crend(), is_path);
    if (given != options.variables.rend()) return {*given};
    if (options.clean_environment) return {std::string{clean_path}};
    static const std::vector<std::string> inherited = environment_for({});
    if (const auto own = find_variable(inherited, "PATH")) return {"PATH=" + std::string{*own}};
    return {};
}

std::string working_directory_for(const JobOptions& options) {
    const auto& directory = options.directory;
    if (!directory) return current_directory();
    require_local_path("the working directory", *directory);
    std::string path =
        tidy(directory->starts_with('/') ? *directory : current_directory() + '/' + *directory);
    if (path.find('{') != std::string::npos && ::access(path.c_str(), F_OK) != 0) {
        throw Error{ErrorKind::usage,
                    "-C takes no placeholders, and there is no directory " + in_quotes(*directory),
                    "change the directory in a line, as in --shell 'cd {//} && make'"};
    }
    check_directory(path);
    return path;
}

}  // namespace rmgr
