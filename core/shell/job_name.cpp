#include "core/shell/job_name.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <utility>
#include <vector>

#include "core/base/location.hpp"
#include "core/shell/shell_line.hpp"
#include "core/shell/shell_syntax.hpp"

namespace rmgr {
namespace {

using CommandWords = std::span<const std::string>;

// A program that runs the rest of its arguments as a command. All lists have spaces between words.
struct Launcher {
    std::string_view programs;
    std::string_view subcommands;
    std::string_view options_with_text;  // A value that starts with a digit needs no entry.
    std::size_t operands = 0;            // of its own, such as a container's image
};

constexpr auto launchers = std::to_array<Launcher>({
    {"nice nohup setsid stdbuf exec command taskset chrt ionice prlimit unbuffer xvfb-run", "",
     "-o -e -i --class"},
    {"env", "", "-u --unset -C --chdir"},
    {"time strace ltrace valgrind", "", "-f --format -o --output -e"},
    {"timeout", "", "-s --signal"},
    {"sudo", "", "-u --user -g --group"},
    {"numactl", "", "-i --interleave"},
    {"flock", "", "", 1},
    {"conda mamba micromamba", "run", "-n --name -p --prefix --cwd"},
    {"uv poetry pipenv pipx pdm hatch pixi", "run",
     "--with --with-requirements -p --python --project --directory --extra --group --env-file "
     "--package --spec -e --environment --manifest-path"},
    {"uvx npx", "", "--from --with -p --python --package"},
    {"bundle", "exec", ""},
    {"apptainer singularity", "exec", "-B --bind --env --env-file --pwd -H --home --overlay", 1},
    {"mpirun mpiexec horovodrun", "",
     "-H --host -host -hosts --hostfile -hostfile -f -x --map-by --bind-to"},
    {"srun", "", "-J --job-name -p --partition -w --nodelist -o --output --mpi --gres --cpu-bind"},
    {"rmgr", "launch instance", "--node --policy --config --keep"},
});

constexpr std::string_view interpreters =
    "python pypy ipython Rscript R julia perl ruby node deno bun lua php java octave tclsh sh bash "
    "dash zsh ksh csh tcsh fish torchrun accelerate deepspeed torch.distributed.run "
    "torch.distributed.launch accelerate.commands.launch cProfile";
constexpr std::string_view script_extensions =
    "py pyz R r jl pl rb js mjs ts lua php jar java m tcl sh bash zsh csh fish";

// These commands prepare for the work, and never name a job.
constexpr std::string_view preparations =
    "cd pushd popd source . export set unset ulimit umask trap eval module ml conda mamba "
    "micromamba spack shopt test read exit";
// These commands name a job only if its line has no other.
constexpr std::string_view minor_commands =
    "echo printf date hostname pwd mkdir rm touch sleep nvidia-smi";

bool is_listed(std::string_view word, std::string_view list) {
    // This runs for each job of a bulk submit, so it allocates nothing.
    if (word.empty() || word.find(' ') != std::string_view::npos) return false;
    for (std::size_t at = list.find(word); at != std::string_view::npos;
         at = list.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' '))
            return true;
    }
    return false;
}

bool starts_with_digit(std::string_view word) {
    return word.find_first_of("0123456789") == 0;
}

bool is_assignment(std::string_view word) {
    return word.find('=') < word.find('/');
}

// Returns nothing for a word with a variable, a placeholder or code in its last part.
std::string plain_name(std::string_view word) {
    const std::string_view name = last_name_of(word);
    const bool is_plain = std::ranges::all_of(name, [](unsigned char byte) {
        return std::isalnum(byte) != 0 || byte >= 0x80 || byte == '.' || byte == '_' ||
               byte == '-' || byte == '+';
    });
    return is_plain ? std::string{name} : "";
}

std::string_view unversioned(std::string_view program) {
    const std::string_view name = last_name_of(program);
    return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

// Returns the simple commands of a shell line, without their quotes and without those in `$(...)`.
std::vector<std::vector<std::string>> outer_commands(std::string_view line) {
    std::vector<std::vector<std::string>> commands;
    const char* next_start = line.data() + line.size();
    // The scanner lists an inner command before the command around it, which starts earlier.
    const ShellSyntax syntax = scan_shell_line(line);
    for (const auto& words : std::views::reverse(syntax.commands)) {
        if (words.front().data() > next_start) continue;
        next_start = words.front().data();
        for (std::string& word : commands.emplace_back(words.begin(), words.end()))
            std::erase_if(word, [](char byte) { return byte == '"' || byte == '\''; });
    }
    std::ranges::reverse(commands);
    return commands;
}

// Returns the words of the command that a launcher runs. They are none if it is no launcher.
CommandWords launched_by(CommandWords words) {
    const auto* const launcher = std::ranges::find_if(launchers, [&](const Launcher& each) {
        return is_listed(last_name_of(words.front()), each.programs);
    });
    if (launcher == launchers.end()) return {};
    std::size_t index = 1;
    if (!launcher->subcommands.empty() &&
        (words.size() < 2 || !is_listed(words[index++], launcher->subcommands)))
        return {};
    for (std::size_t operands = launcher->operands; index < words.size(); ++index) {
        const std::string& word = words[index];
        if (word.starts_with('-')) {
            if (is_listed(word, launcher->options_with_text)) ++index;
        } else if (operands > 0) {
            --operands;
        } else if (!starts_with_digit(word) && !is_assignment(word)) {
            return words.subspan(index);
        }
    }
    return {};
}

// Returns the words from an interpreter's script or module on. They are none for inline code.
CommandWords interpreted_by(CommandWords words) {
    if (!is_listed(unversioned(words.front()), interpreters)) return {};
    for (std::size_t index = 1; index < words.size(); ++index) {
        const std::string& word = words[index];
        if (is_listed(word, "-c -e -E -r --eval") && !unversioned(words.front()).ends_with("sh"))
            return {};
        if (word == "-m" || word == "--module") return words.subspan(index + 1);
        if (word.starts_with('-')) continue;
        // Without an extension, a word after an option may be that option's value.
        const std::size_t dot = word.rfind('.');
        if ((dot != std::string::npos && is_listed(word.substr(dot + 1), script_extensions)) ||
            (index == 1 && !is_listed(word, "run launch CMD")))
            return words.subspan(index);
    }
    return {};
}

// Returns nothing if no word makes a name. `depth` bounds the shell lines inside shell lines.
std::string name_of_command(CommandWords words, int depth);

std::string name_of_line(std::string_view line, int depth) {
    std::string minor;
    for (const std::vector<std::string>& command : outer_commands(line)) {
        const auto program = std::ranges::find_if_not(command, is_assignment);
        if (program == command.end()) continue;
        std::string name = name_of_command({program, command.end()}, depth);
        if (name.empty() || is_listed(name, preparations)) continue;
        if (!is_listed(name, minor_commands)) return name;
        if (minor.empty()) minor = std::move(name);
    }
    return minor;
}

std::string name_of_command(CommandWords words, int depth) {
    std::string name;
    while (!words.empty()) {
        std::string own = plain_name(words.front());
        if (own.empty()) break;
        name = std::move(own);
        if (const CommandWords launched = launched_by(words); !launched.empty()) {
            words = launched;
        } else if (!is_listed(unversioned(name), interpreters)) {
            break;
        } else if (const auto line = shell_line_index(words); line && name.ends_with("sh")) {
            const std::string inner = depth > 0 ? name_of_line(words[*line], depth - 1) : "";
            return inner.empty() ? name : inner;
        } else {
            words = interpreted_by(words);
        }
    }
    return name;
}

}  // namespace

std::string default_job_name(std::span<const std::string> command) {
    constexpr int most_nested_lines = 3;
    const std::string name = name_of_command(command, most_nested_lines);
    return name.empty() ? std::string{last_name_of(command.front())} : name;
}

}  // namespace rmgr
