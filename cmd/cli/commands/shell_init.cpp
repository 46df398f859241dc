#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/output/print.hpp"
#include "core/base/text.hpp"
#include "core/job/job.hpp"
#include "embedded/init_bash.hpp"
#include "embedded/init_fish.hpp"
#include "embedded/init_sh.hpp"
#include "embedded/init_zsh.hpp"
#include "embedded/rmgr_bash.hpp"
#include "embedded/rmgr_fish.hpp"
#include "embedded/rmgr_zsh.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

enum class Shell : std::uint8_t { bash, zsh, fish };
constexpr auto names(Shell /*tag*/) {
    return name_list("bash", "zsh", "fish");
}

constexpr std::string_view init_warning =
    "sudo, ssh, nohup, xargs and scripts do not see the shell's rm. There,\n"
    "# 'rm submit job.sh' deletes job.sh: say 'rmgr submit job.sh'.";

std::string link_target(const std::string& link) {
    std::error_code unreadable;
    return std::filesystem::read_symlink(link, unreadable);
}

// Also reads `/usr/bin/zsh-5.9` and `/usr/bin/bash (deleted)`.
std::optional<Shell> shell_at(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return from_name<Shell>(path.substr(0, path.find_first_of("- ")));
}

Shell chosen_shell(const std::vector<std::string>& operands) {
    const std::string remedy = "name one of bash, zsh and fish";
    if (operands.empty()) {
        if (const auto caller = shell_at(link_target(fmt::format("/proc/{}/exe", ::getppid())))) {
            return *caller;
        }
    }
    const std::string name =
        operands.empty() ? variable("SHELL").value_or("bash") : operands.front();
    if (const auto shell = shell_at(name)) return *shell;
    throw Error(ErrorKind::usage, "shell-init does not know the shell " + in_quotes(name), remedy);
}

// Single quotes as all three shells read them; fish alone gives a backslash a meaning inside.
std::string single_quoted(std::string_view text) {
    std::string result = "'";
    for (const char byte : text) {
        result += byte == '\'' || byte == '\\' ? fmt::format("'\\{}'", byte) : std::string(1, byte);
    }
    return result + "'";
}

std::string init_script(Shell shell) {
    // By its path, so that `rm` keeps working whatever becomes of PATH.
    const std::string self = link_target("/proc/self/exe");
    if (self.empty()) throw system_failure("cannot read /proc/self/exe");
    if (shell == Shell::fish) {
        return fmt::format("set -g __rmgr_binary {}\n{}{}", single_quoted(self),
                           embedded::rmgr_fish, embedded::init_fish);
    }
    const bool bash = shell == Shell::bash;
    return fmt::format("_rmgr_binary={}\n{}{}{}", single_quoted(self),
                       bash ? embedded::rmgr_bash : embedded::rmgr_zsh, embedded::init_sh,
                       bash ? embedded::init_bash : embedded::init_zsh);
}

int run_shell_init(const Arguments& arguments) {
    const Shell shell = chosen_shell(arguments.operands);
    print(fmt::format("# {}\n{}", init_warning, init_script(shell)));
    if (::isatty(STDOUT_FILENO) != 0) {
        write_all(
            STDERR_FILENO,
            fmt::format("\n# To use this, run: eval \"$(rmgr shell-init)\"\n# {}\n", init_warning));
    }
    return exit_done;
}

}  // namespace

Command shell_init_command() {
    const auto shells = names(Shell{});
    return {
        .operands = "[SHELL]",
        .description =
            "Prints shell code that makes 'rm submit' and 'rm queue' work, with completion, while "
            "'rm FILE' still deletes. SHELL is bash, zsh or fish; by default, the one that calls. "
            "An alias such as 'rm -i' keeps working.\n\n"
            "It never guesses. A line is for rmgr if its first word is a command and no such path "
            "exists. It is refused if that word is also a path, if a command follows options of "
            "rm, or if the first of several operands is one that rm would fail on. All else goes "
            "to the system's rm, untouched.\n\n"
            "Beware that sudo, ssh, nohup, xargs and scripts do not see the shell's rm. There, 'rm "
            "submit job.sh' deletes job.sh, so say rmgr.",
        .examples = {{"eval \"$(rmgr shell-init)\"", "In ~/.bashrc or ~/.zshrc"},
                     {"rmgr shell-init fish | source", "In ~/.config/fish/config.fish"}},
        .offer = Offer::choices,
        .choices = {shells.begin(), shells.end()},
        .run = run_shell_init,
    };
}

}  // namespace rmgr::cli
