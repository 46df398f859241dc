// The `shell-init` command, which prints the scripts in completions/.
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
    "# 'rm submit job.sh' deletes job.sh, so write 'rmgr submit job.sh'.";

std::string link_target(const std::string& link) {
    std::error_code unreadable;
    return std::filesystem::read_symlink(link, unreadable);
}

// This also accepts `/usr/bin/zsh-5.9` and `/usr/bin/bash (deleted)`.
std::optional<Shell> shell_at(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return from_name<Shell>(path.substr(0, path.find_first_of("- ")));
}

Shell chosen_shell(const std::vector<std::string>& operands) {
    const std::string remedy = "give bash, zsh or fish";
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

// Quotes text for all three shells. Backslashes go outside the quotes, because fish treats them
// specially inside.
std::string quoted_for_any_shell(std::string_view text) {
    std::string result = "'";
    for (const char byte : text) {
        result += byte == '\'' || byte == '\\' ? fmt::format("'\\{}'", byte) : std::string(1, byte);
    }
    return result + "'";
}

std::string init_script(Shell shell) {
    // The script calls rmgr by its full path, so that `rm` keeps working if PATH changes.
    const std::string self = link_target("/proc/self/exe");
    if (self.empty()) throw system_failure("cannot read /proc/self/exe");
    if (shell == Shell::fish) {
        return fmt::format("set -g __rmgr_binary {}\n{}{}", quoted_for_any_shell(self),
                           embedded::rmgr_fish, embedded::init_fish);
    }
    const bool bash = shell == Shell::bash;
    return fmt::format("_rmgr_binary={}\n{}{}{}", quoted_for_any_shell(self),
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
            "'rm FILE' still deletes the file. SHELL is bash, zsh or fish; the default is the "
            "shell that you are using. An alias such as 'rm -i' keeps working.\n\n"
            "A line goes to rmgr if its first word is an rmgr command and no file has that name. "
            "An unclear line is refused: the word is both a command and a file, or a command "
            "follows options of rm, or rm would fail on the first of several operands. Every other "
            "line goes to the system's rm, unchanged.\n\n"
            "Warning: sudo, ssh, nohup, xargs and scripts do not see the shell's rm. There, 'rm "
            "submit job.sh' deletes job.sh, so write rmgr.",
        .examples = {{"eval \"$(rmgr shell-init)\"", "Put this in ~/.bashrc or ~/.zshrc"},
                     {"rmgr shell-init fish | source", "Put this in ~/.config/fish/config.fish"}},
        .offer = Offer::choices,
        .choices = {shells.begin(), shells.end()},
        .run = run_shell_init,
    };
}

}  // namespace rmgr::cli
