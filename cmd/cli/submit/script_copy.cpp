#include "cmd/cli/submit/script_copy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/job/arrays.hpp"
#include "cmd/api/rows/text_file.hpp"
#include "cmd/cli/jobs/script_file.hpp"
#include "cmd/cli/submit/program.hpp"
#include "cmd/client/records.hpp"
#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/launch/script_in_line.hpp"
#include "core/placeholders/parameters.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::cli {
namespace {

// Scripts here belong to the system, and each machine of a pool should run its own.
constexpr auto system_folders =
    name_list("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib", "/usr/share/",
              "/nix/store/", "/snap/", "/proc/", "/dev/");
// Once a retry carries this much text, its other scripts are read when their jobs start.
constexpr std::size_t most_bytes_in_retry = 2 * mib;
// So are the scripts of older skipped jobs than these.
constexpr std::int64_t most_skipped_jobs = 1000;

bool belongs_to_system(const std::string& path) {
    std::error_code ignored;
    const std::string real = std::filesystem::canonical(path, ignored);
    return std::ranges::any_of(system_folders, [&](std::string_view folder) {
        // /dev/shm is the exception there: users keep work in it.
        return (path.starts_with(folder) || real.starts_with(folder)) &&
               !real.starts_with("/dev/shm/");
    });
}

// The result is not set if only the job's shell can tell where a `cd` leads.
std::optional<std::string> directory_after(std::span<const std::string_view> operands_of_cd,
                                           std::string directory) {
    for (std::string_view operand : operands_of_cd) {
        const bool is_searched = variable("CDPATH") && operand.find_first_of("/~.") != 0;
        if (is_searched || operand.starts_with('-')) return std::nullopt;
        if (const auto home = variable("HOME"); home && operand.starts_with("~/")) {
            directory = *home;
            operand.remove_prefix(2);
        }
        if (shell_word(operand) != operand) return std::nullopt;
        directory = std::filesystem::path{absolute_path(operand, directory)}.lexically_normal();
    }
    return directory;
}

}  // namespace

std::optional<ScriptCopy> copy_script(const JobSpec& job,
                                      const std::vector<std::string>& environment) {
    // A --shell line with dependencies lets a user run a script that an earlier job writes.
    if (job.dialect || (job.shell && !job.rules.dependencies.empty())) return std::nullopt;
    const MainCommand main = job.shell ? main_command_of(job.command.back()) : MainCommand{};
    const std::vector<std::string>& command = job.shell ? main.words : job.command;
    if (command.empty()) return std::nullopt;
    const auto [index, is_operand] = script_word_of(command);
    const auto has_placeholder = [&](const std::string& word) {
        return will_be_array(job) && word.find('{') != std::string::npos;
    };
    if (std::ranges::any_of(std::span{command}.first(index + 1), has_placeholder))
        return std::nullopt;
    const std::string& word = command[index];
    const auto cwd = directory_after(main.directories, job.cwd);
    if (!cwd) return std::nullopt;
    const auto path =
        is_operand ? absolute_path(word, *cwd) : find_executable(word, *cwd, environment);
    if (!path || belongs_to_system(*path)) return std::nullopt;
    auto text = read_script_text(*path);
    if (!text) return std::nullopt;
    const std::size_t place = job.shell ? job.command.size() - 1 : index;
    return ScriptCopy{path, static_cast<std::int64_t>(place), std::move(*text)};
}

void add_current_scripts(Client& client, message::Change& request) {
    Selector select = request.select;
    select.tasks.clear();
    // The request's states select tasks, but a listing compares the state of the whole array.
    const bool takes_any =
        !select.ids.empty() || std::ranges::count(select.states, JobState::succeeded) > 0;
    select.states.assign(every_state.begin(), every_state.end());
    if (!takes_any) std::erase(select.states, JobState::succeeded);
    std::set<std::string> paths;
    const auto add_path = [&](const JobRecord& job) {
        if (job.script) paths.insert(*job.script);
    };
    for_each_record(client, {.select = select}, {}, add_path);
    // A retry also brings back the jobs that were skipped because of these.
    for_each_record(client,
                    {.select = {.states = {JobState::skipped}, .own = true}, .newest_first = true},
                    most_skipped_jobs, add_path);
    std::size_t bytes = 0;
    for (const std::string& path : paths) {
        if (!path_exists(path)) request.missing_scripts.push_back(path);
        auto text = read_script_text(path);
        if (text) bytes += text->size();
        if (!text || bytes > most_bytes_in_retry) continue;
        request.scripts.push_back({.path = path, .text = std::move(*text)});
    }
}

}  // namespace rmgr::cli
