#include "core/launch/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/job/job.hpp"
#include "core/launch/script_prelude.hpp"

namespace rmgr {
namespace {

using Words = std::vector<std::string>;

enum class Language : std::uint8_t { sh, bash, zsh, ksh, python, perl, r, other };

constexpr std::string_view script_variable_prefix = "RM_SCRIPT_";
// Each of these runs the rest of its command in the same directory, with the same descriptors.
constexpr auto wrappers =
    name_list("env", "nice", "nohup", "time", "timeout", "stdbuf", "ionice", "taskset");
// These run a script or a command in their own way, so they can be given only a real file.
constexpr auto command_launchers =
    name_list("torchrun", "deepspeed", "accelerate", "horovodrun", "mpirun", "mpiexec", "numactl",
              "xvfb-run", "uv", "poetry", "pipenv", "pixi", "pdm", "conda", "mamba", "micromamba");
constexpr auto script_extensions = name_list(".py", ".sh", ".pl", ".R", ".jl", ".js", ".rb");
constexpr auto option_file_readers = name_list("awk", "gawk", "mawk", "sed");
constexpr auto other_interpreters =
    name_list("csh", "tcsh", "fish", "node", "ruby", "julia", "lua", "php", "tclsh", "octave");
constexpr auto whole_script_readers =
    name_list("python", "pypy", "perl", "fish", "node", "deno", "ruby", "julia", "lua", "php",
              "tclsh", "octave", "awk", "gawk", "mawk", "sed", "make", "snakemake", "nextflow");

// Returns a line for /bin/sh that runs a script which has no `#!` line.
std::string bash_if_there_is_one() {
    return fmt::format(R"(for bash in {0}; do [ -x $bash ] && exec $bash {1} "$0" "$@"; done; )"
                       R"(unset bash; . {1})",
                       join(Words{usual_bashes.begin(), usual_bashes.end()}, " "), copy_path);
}

bool consists_of(std::string_view text, std::string_view letters) {
    return text.find_first_not_of(letters) == std::string_view::npos;
}

std::string_view name_without_version(std::string_view program) {
    const std::string_view name = last_name_of(program);
    return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

std::optional<Language> language_of(std::string_view program) {
    const std::string_view name = name_without_version(program);
    if (name == "sh" || name == "dash" || name == "ash") return Language::sh;
    if (name == "bash") return Language::bash;
    if (name == "zsh") return Language::zsh;
    if (name == "ksh" || name == "mksh") return Language::ksh;
    if (name == "python" || name == "pypy") return Language::python;
    if (name == "perl") return Language::perl;
    if (name == "Rscript") return Language::r;
    if (std::ranges::count(other_interpreters, name) > 0) return Language::other;
    return std::nullopt;
}

std::size_t length_of_shell_option(std::string_view option) {
    constexpr std::string_view letters = "aeflmuxBCEPT";
    const std::string_view text = option.substr(1);
    if (option == "--" || option == "--login" || option == "--noprofile" || option == "--norc" ||
        consists_of(text, letters))
        return 1;
    const bool takes_value = text.ends_with('o') || text.ends_with('O');
    return takes_value && consists_of(text.substr(0, text.size() - 1), letters) ? 2 : 0;
}

// The options in `with_value` take the rest of their word, or else the next word.
std::size_t length_among(std::string_view text, std::string_view with_value,
                         std::string_view letters) {
    if (text.empty()) return 0;
    if (with_value.find(text.front()) != std::string_view::npos) return text.size() == 1 ? 2 : 1;
    return consists_of(text, letters) ? 1 : 0;
}

// How many words an option takes up. It is 0 for one that may change what the operand means.
std::size_t length_of_option(Language language, std::string_view option) {
    const std::string_view text = option.substr(1);
    switch (language) {
        case Language::sh:
        case Language::bash:
        case Language::zsh:
        case Language::ksh: return length_of_shell_option(option);
        case Language::python: return length_among(text, "WX", "bBdEIOPqsSuv");
        case Language::perl: return length_among(text, "IM", "alnpstTwWX");
        case Language::r: return option.starts_with("--") && option != "--version" ? 1 : 0;
        case Language::other: break;
    }
    return option.starts_with("--") && option.find('=') != std::string_view::npos ? 1 : 0;
}

// The index of the first word after any wrappers and their arguments. After a wrapper that is used
// in a way that is not known here, it is the index of a word that names no script.
std::size_t skip_wrappers(const Words& command) {
    std::size_t index = 0;
    while (index + 1 < command.size() &&
           std::ranges::count(wrappers, last_name_of(command[index])) > 0) {
        const bool is_env = last_name_of(command[index]) == "env";
        const auto is_argument = [&](const std::string& word) {
            if (!is_env) return word.find_first_of("-0123456789") == 0;
            return word.find('=') != std::string::npos && !word.starts_with('-') &&
                   !word.starts_with("PATH=");
        };
        for (++index; index + 1 < command.size() && is_argument(command[index]);) ++index;
    }
    return index;
}

struct Interpreted {
    Language language = Language::other;
    std::size_t interpreter = 0;  // index of a word
    std::size_t operand = 0;      // index of a word
};

std::optional<Interpreted> find_operand(const Words& command, std::size_t index) {
    const auto language = language_of(command.at(index));
    if (!language) return std::nullopt;
    const std::size_t interpreter = index;
    for (++index; index < command.size();) {
        if (!command[index].starts_with('-')) return Interpreted{*language, interpreter, index};
        const std::size_t length = length_of_option(*language, command[index]);
        if (length == 0) break;
        index += length;
    }
    return std::nullopt;
}

// The index of the script that the launcher at `index` runs. Which options take a value is not
// known, so the search ends only at a word that cannot be the value of one.
std::optional<std::size_t> find_launched_script(const Words& command, std::size_t index) {
    for (++index; index < command.size(); ++index) {
        const std::string& word = command[index];
        if (word.starts_with('-') || word == "run" || word == "launch") continue;
        if (const auto found = find_operand(command, index)) return found->operand;
        if (std::ranges::any_of(script_extensions, [&](auto end) { return word.ends_with(end); }))
            return index;
        const std::string& before = command[index - 1];
        if (!before.starts_with('-') || before.find('=') != std::string::npos) break;
    }
    return std::nullopt;
}

// The lines such as `#RM --cpus 2` and `#SBATCH -c 2` that come before a script's first command.
std::vector<std::string_view> directives_of(std::string_view text) {
    std::vector<std::string_view> directives;
    for (const std::string_view whole_line : split(text, '\n')) {
        const std::string_view line = trim(whole_line);
        if (!line.empty() && !line.starts_with('#')) break;
        if (std::ranges::count(name_list("#RM", "#SBATCH", "#$", "#PBS"),
                               line.substr(0, line.find_first_of(" \t"))) > 0)
            directives.push_back(line);
    }
    return directives;
}

// Returns what the kernel puts before a script's name, or else /bin/sh.
Words words_before(std::string_view text) {
    Words words = interpreter_of(text);
    if (words.empty()) return {"/bin/sh"};
    if (words.size() == 2 && last_name_of(words.front()) == "env" &&
        words.back().starts_with("-S ") &&
        words.back().find_first_of("\"'\\$#\t") == std::string::npos) {
        const std::string line = words.back().substr(3);
        words.pop_back();
        for (const std::string_view word : split(line, ' ')) {
            if (!word.empty()) words.emplace_back(word);
        }
    }
    return words;
}

bool asks_for_login(std::string_view word) {
    return word == "--login" || (word.starts_with('-') && !word.starts_with("--") &&
                                 word.find('l') != std::string_view::npos);
}

// No prelude can change what these expansions give. Also, ksh parses a sourced file before it has
// defined any alias in it.
bool needs_own_file(Language language, std::string_view text) {
    const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    if (language == Language::ksh) return has(".sh.file") || has("alias ");
    return language == Language::zsh &&
           std::ranges::any_of(name_list("%x", "%N", "funcsourcetrace", "funcfiletrace"), has);
}

// The last of `words` must be the path of the copy.
ScriptInvocation shell_invocation(Words words, const Interpreted& shell, const std::string& name,
                                  std::string_view text) {
    const auto options = words.begin() + static_cast<std::ptrdiff_t>(shell.interpreter) + 1;
    const bool is_login = std::any_of(options, words.end(), asks_for_login);
    const bool is_bash = shell.language == Language::bash;
    // Bash would read a profile before the prelude, and give it a wrong BASH_SOURCE.
    const bool reads_profile =
        is_bash && is_login && std::find(options, words.end(), "--noprofile") == words.end();
    if (reads_profile) words.emplace(options, "--noprofile");
    if (!is_bash && shell.language != Language::zsh) {
        words.pop_back();
        if (words.back() == "-" || words.back() == "--") words.pop_back();
        words.insert(words.end(), {"-c", fmt::format(". {}", copy_path)});
    }
    words.push_back(name);
    if (shell.language == Language::zsh)
        return {std::move(words), script_variables(with_zsh_prelude(text))};
    if (shell.language == Language::ksh || (is_login && !is_bash))
        return {std::move(words), script_variables(with_plain_prelude(text))};
    Words variables = script_variables(with_shell_prelude(text, reads_profile));
    variables.emplace_back("BASH_SOURCE=_");
    return {.words = std::move(words),
            .variables = std::move(variables),
            .reads_profile = reads_profile};
}

// The last of `words` must be the script's name.
std::optional<ScriptInvocation> with_prelude(Words words, std::string_view text) {
    const auto found = find_operand(words, skip_wrappers(words));
    if (!found || found->operand + 1 != words.size() || needs_own_file(found->language, text))
        return std::nullopt;
    const std::string name = std::exchange(words.back(), copy_path);
    // Interpreters skip a byte order mark only at the very start of what they read.
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    std::string whole;
    switch (found->language) {
        case Language::sh:
        case Language::bash:
        case Language::zsh:
        case Language::ksh: return shell_invocation(std::move(words), *found, name, text);
        case Language::python:
            words.push_back(name);
            whole = with_python_prelude(text);
            break;
        case Language::perl:
            if (name.find_first_of("\"\n") != std::string::npos) return std::nullopt;
            whole = with_perl_prelude(text, name);
            break;
        case Language::r: whole = with_r_prelude(text, name); break;
        case Language::other: return std::nullopt;
    }
    return ScriptInvocation{std::move(words), script_variables(whole)};
}

}  // namespace

void validate(const ScriptCopy& script, const Words& command) {
    validate(script);
    require_valid(script.word >= 0 && script.word < std::ssize(command),
                  "the command does not name the script", "submit the job again");
}

void validate(const ScriptCopy& script) {
    const std::string path = script.path.value_or("/");
    require_valid(script.text.size() <= most_script_bytes && path.starts_with('/') &&
                      path.size() <= longest_path && path.find('\0') == std::string::npos &&
                      script.text.find('\0') == std::string::npos,
                  "the copy of the script is not valid", "submit the job again");
}

ScriptWord script_word_of(const Words& command) {
    const std::size_t index = skip_wrappers(command);
    if (const auto found = find_operand(command, index)) return {found->operand, true};
    const std::string_view program = last_name_of(command[index]);
    if (std::ranges::count(command_launchers, program) > 0) {
        if (const auto found = find_launched_script(command, index)) return {*found, true};
    } else if (std::ranges::count(option_file_readers, program) > 0) {
        const auto option = std::ranges::find(command, "-f") - command.begin();
        if (option + 1 < std::ssize(command)) return {static_cast<std::size_t>(option) + 1, true};
    }
    return {index};
}

bool reads_script_from_input(const Words& command) {
    const auto program = command.begin() + static_cast<std::ptrdiff_t>(skip_wrappers(command));
    return language_of(*program) &&
           std::all_of(program + 1, std::find(program, command.end(), "-"),
                       [](std::string_view word) { return word.starts_with('-'); });
}

bool may_write_script(const JobSpec& job, std::string_view own_script, std::string_view name) {
    const std::string code = fmt::format("{} {} {}\n{}", join(job.command, " "),
                                         join(job.fetch, " "), job.output.value_or(""), own_script);
    // These programs find the names of the files that they write elsewhere.
    constexpr auto builders =
        name_list("make", "cmake", "ninja", "snakemake", "git pull", "git checkout", "git switch");
    return has_word(code, name) ||
           std::ranges::any_of(builders, [&](auto builder) { return has_word(code, builder); });
}

void require_same_directives(std::string_view submitted, const ScriptCopy& current) {
    if (directives_of(submitted) == directives_of(current.text)) return;
    throw Error{ErrorKind::refused,
                fmt::format("the directives in {} have changed, and retry does not read them",
                            printable(current.path.value_or("its script"))),
                "submit the script again, or give the new options to retry, such as --mem 8G"};
}

Words interpreter_of(std::string_view text) {
    if (!text.starts_with("#!")) return {};
    const std::string_view line = trim(text.substr(0, text.find('\n')).substr(2));
    const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
    Words words{std::string{line.substr(0, blank)}, std::string{trim(line.substr(blank))}};
    std::erase(words, "");
    return words;
}

bool reads_whole_script(const Words& words) {
    const std::string line = join(words, " ");  // A `#!` line has several words in one.
    return std::ranges::any_of(split(line, ' '), [](std::string_view word) {
        const std::string_view name = name_without_version(word);
        return std::ranges::count(whole_script_readers, name) > 0 ||
               std::ranges::count(command_launchers, name) > 0;
    });
}

// An older worker sets the parts as real variables, so each must be within the kernel's limit.
Words script_variables(std::string_view text) {
    constexpr std::size_t part_bytes = 120 * kib;
    Words variables;
    for (std::size_t start = 0; start == 0 || start < text.size(); start += part_bytes) {
        variables.push_back(fmt::format("{}{}={}", script_variable_prefix, variables.size(),
                                        text.substr(start, part_bytes)));
    }
    return variables;
}

bool is_script_variable(std::string_view entry) {
    if (!entry.starts_with(script_variable_prefix)) return false;
    entry.remove_prefix(script_variable_prefix.size());
    return consists_of(entry.substr(0, entry.find('=')), "0123456789");
}

ScriptInvocation invocation_of(const ScriptCopy& script, const Words& command) {
    const Words original{command.begin(), command.begin() + script.word + 1};
    Words words = original;
    const bool is_operand = script_word_of(command).is_operand;
    const bool lacks_interpreter = !is_operand && interpreter_of(script.text).empty();
    if (!is_operand) {
        // A program that was found on PATH is told its full path.
        if (words.back().find('/') == std::string::npos)
            words.back() = script.path.value_or(words.back());
        const Words interpreter = words_before(script.text);
        words.insert(words.end() - 1, interpreter.begin(), interpreter.end());
    }
    const std::string name = words.back();
    if (auto invocation = with_prelude(std::move(words), script.text)) {
        // The line for /bin/sh is the word before the script's name.
        if (lacks_interpreter) invocation->words.end()[-2] = bash_if_there_is_one();
        return std::move(*invocation);
    }
    words = {std::to_string(script.word), name};
    words.insert(words.end(), original.begin(), original.end());
    return {std::move(words), script_variables(script.text), true};
}

}  // namespace rmgr
