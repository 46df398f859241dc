#include "cmd/cli/rm/stand_in.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "cmd/api/instance/paths.hpp"
#include "cmd/cli/command.hpp"
#include "cmd/cli/command_line/dispatch.hpp"
#include "cmd/cli/rm/rules.hpp"
#include "core/base/text.hpp"
#include "exec/process/clone.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

// `rm *` may have thousands of words.
constexpr std::size_t most_words_shown = 24;

std::string shown(std::span<const std::string> words) {
    if (words.size() <= most_words_shown) return shell_line(words);
    return shell_line(words.first(most_words_shown)) + " ...";
}

int refuse(const RmDecision& decision, std::string_view deletion) {
    write_all(STDERR_FILENO,
              fmt::format("rmgr: {}, so nothing was run or deleted; use one of these:\n"
                          "  for jobs:   rmgr {}\n"
                          "  to delete:  {}\n",
                          decision.reason, shown(decision.as_ours), deletion));
    return exit_refused;
}

// Returns the first rm on PATH after the last one that is this executable. The search only moves
// forward, so two copies of rmgr cannot pass a line back and forth.
std::string system_rm() {
    if (!path_exists("/proc/self/exe")) throw system_failure("cannot find /proc/self/exe");
    const auto rm_in = [&](std::string_view folders) {
        std::string found;
        for (const std::string_view folder : split(folders, ':')) {
            const std::string path = fmt::format("{}/rm", folder.empty() ? "." : folder);
            struct stat status{};
            if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
            if (same_file(path, "/proc/self/exe")) {
                found.clear();
            } else if (found.empty() && folder.starts_with('/') &&
                       ::access(path.c_str(), X_OK) == 0) {
                found = path;
            }
        }
        return found;
    };
    std::string path = rm_in(variable("PATH").value_or(""));
    if (path.empty()) path = rm_in("/usr/bin:/bin");
    if (!path.empty()) return path;
    throw Error(ErrorKind::refused, "cannot find the system's rm", "add its folder to PATH");
}

[[noreturn]] void execute_rm(const std::string& program, std::span<const std::string> words) {
    std::vector<std::string> arguments{"rm"};
    arguments.insert(arguments.end(), words.begin(), words.end());
    ::execv(program.c_str(), pointers_to(arguments).data());
    const int code = errno;
    throw system_failure("cannot run " + printable(program), code);
}

}  // namespace

int stand_in_main(const CommandTable& table, std::span<const std::string> words) {
    const RmDecision decision = classify_rm_line(table, {}, words);
    if (decision.meaning == RmDecision::Meaning::ours) return command_line_main(table, words);
    if (decision.meaning == RmDecision::Meaning::deletion) execute_rm(system_rm(), words);
    return refuse(decision,
                  fmt::format("{0} {1}\n  (with this PATH, 'command rm {1}' comes back to rmgr)",
                              shell_word(system_rm()), shown(words)));
}

int guard_main(const CommandTable& table, std::span<const std::string> arguments) {
    if (arguments.empty()) throw Error(ErrorKind::usage, "expected the command that deletes");
    std::vector<std::string> alias_options;
    for (const std::string_view word : split(arguments.front(), ' ')) {
        if (word.starts_with('-')) alias_options.emplace_back(word);
    }
    const auto typed = arguments.subspan(1);
    const RmDecision decision = classify_rm_line(table, alias_options, typed);
    if (decision.meaning == RmDecision::Meaning::ours) return exit_guard_ours;
    if (decision.meaning == RmDecision::Meaning::deletion) return exit_guard_deletion;
    alias_options.insert(alias_options.end(), typed.begin(), typed.end());
    return refuse(decision, "command rm " + shown(alias_options));
}

}  // namespace rmgr::cli
