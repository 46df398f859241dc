#include "cmd/cli/submit/program.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/rows/text_file.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::string_view default_path = "/usr/local/bin:/usr/bin:/bin";
constexpr auto shell_builtins =
    name_list("cd", "export", "for", "if", "while", "ulimit", "umask", "exec", "exit", "set");
constexpr std::size_t sniffed_bytes = 512;

enum class FileKind : std::uint8_t { nothing, directory, special, not_executable, executable };

FileKind file_kind(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return FileKind::nothing;
    if (S_ISDIR(status.st_mode)) return FileKind::directory;
    if (!S_ISREG(status.st_mode)) return FileKind::special;
    return ::access(path.c_str(), X_OK) == 0 ? FileKind::executable : FileKind::not_executable;
}

// Returns the first executable `name` on the PATH, or else the first file of that name.
std::optional<std::string> search_path(std::string_view name, const std::string& cwd,
                                       const std::vector<std::string>& environment) {
    std::optional<std::string> unusable;
    for (const auto folder :
         split(find_variable(environment, "PATH").value_or(default_path), ':')) {
        std::string path = absolute_path(name, absolute_path(folder, cwd));
        const FileKind found = file_kind(path);
        if (found == FileKind::executable) return path;
        if (found == FileKind::not_executable && !unusable) unusable = path;
    }
    return unusable;
}

Error not_found(const std::string& word, const std::string& cwd) {
    const bool is_path = word.find('/') != std::string::npos;
    std::string hint = is_path ? "check the path" : "check the spelling and the job's PATH";
    if (is_path && !word.starts_with('/')) hint += ", which starts at " + printable(cwd);
    if (word.find_first_of(" |<>;&") != std::string::npos) {
        hint = "a whole line, a pipeline or a redirect needs --shell before it";
    } else if (variable(("BASH_FUNC_" + word + "%%").c_str())) {
        hint = fmt::format("it is a bash function, so run it with --shell '{} ARG...'",
                           printable(word));
    } else if (std::ranges::count(shell_builtins, word) > 0) {
        hint = "it is built into the shell, so give the whole line to --shell";
    } else if (!is_path && word.find('=') != std::string::npos) {
        hint =
            "to set a variable, put --env before it; a --grid takes its values with commas, as in "
            "seed=1,2,3";
    }
    return {ErrorKind::refused, fmt::format("command {} not found", in_quotes(word)), hint};
}

void check_executable(const std::string& word, const std::string& path, const std::string& cwd) {
    switch (file_kind(path)) {
        case FileKind::executable: return;
        case FileKind::nothing: throw not_found(word, cwd);
        case FileKind::directory:
            throw Error{ErrorKind::refused, fmt::format("{} is a directory", in_quotes(word)),
                        "name a program to run"};
        case FileKind::special:
            throw Error{ErrorKind::refused,
                        fmt::format("{} is a pipe or a device", in_quotes(word)),
                        "save the script in a file, or give its text to --shell"};
        case FileKind::not_executable:
            throw Error{ErrorKind::refused, fmt::format("{} is not executable", in_quotes(word)),
                        "run: chmod +x " + shell_word(path)};
    }
}

// Appends from `file` until `text` has `size` bytes or the file ends.
void read_up_to(int file, std::size_t size, std::string& text) {
    const std::size_t had = text.size();
    text.resize(size);
    const ssize_t count = ::read(file, &text[had], size - had);
    text.resize(had + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
}

std::string read_script(const std::string& word, const std::string& path) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) return {};  // A binary may be executable but not readable.
    std::string text;
    read_up_to(file.get(), sniffed_bytes, text);
    if (starts_as_utf16(text)) {
        throw Error{ErrorKind::refused, fmt::format("{} is saved as UTF-16", in_quotes(word)),
                    "save it as UTF-8 without a byte order mark"};
    }
    if (!text.starts_with("#!") && text.find('\0') != std::string::npos) return {};
    for (std::size_t size = sniffed_bytes; text.size() == size && size < most_script_bytes;) {
        size *= 2;
        read_up_to(file.get(), size, text);
    }
    if (text.size() == most_script_bytes) text.resize(text.rfind('\n') + 1);
    return text;
}

std::string_view take_word(std::string_view& text) {
    text = trim(text);
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    text = trim(text.substr(word.size()));
    return word;
}

}  // namespace

std::optional<std::string> find_executable(const std::string& word, const std::string& cwd,
                                           const std::vector<std::string>& environment) {
    auto path = word.find('/') == std::string::npos ? search_path(word, cwd, environment)
                                                    : absolute_path(word, cwd);
    return path && file_kind(*path) == FileKind::executable ? path : std::nullopt;
}

Program find_program(const std::string& word, const std::string& cwd,
                     const std::vector<std::string>& environment) {
    Program program{.word = word, .path = absolute_path(word, cwd)};
    const bool bare = word.find('/') == std::string::npos;
    if (const auto on_path = bare ? search_path(word, cwd, environment) : std::nullopt) {
        program.path = *on_path;
    } else if (bare) {
        program.word = "./" + word;
    }
    check_executable(word, program.path, cwd);
    program.script = read_script(word, program.path);
    return program;
}

void check_interpreter(const Program& program, const std::string& cwd,
                       const std::vector<std::string>& environment) {
    const auto refuse = [&](std::string_view problem, const std::string& remedy) {
        throw Error{ErrorKind::refused, fmt::format("{} {}", in_quotes(program.word), problem),
                    remedy};
    };
    std::string_view line = std::string_view{program.script}.substr(0, program.script.find('\n'));
    // Without a #! line the script would start, and the shell would take these bytes for text.
    if (line.starts_with(byte_order_mark)) {
        refuse("starts with a byte order mark (BOM)",
               R"(run: sed -i '1s/^\xef\xbb\xbf//' )" + shell_word(program.path));
    }
    if (line.find('\r') != std::string_view::npos) {
        refuse("has Windows line endings (CRLF)",
               R"(run: sed -i 's/\r$//; s/\r/\n/g' )" + shell_word(program.path));
    }
    if (!line.starts_with("#!")) return;
    line.remove_prefix(2);
    std::string_view interpreter = take_word(line);
    if (interpreter.empty()) return;
    std::optional<std::string> path = absolute_path(interpreter, cwd);
    // `env NAME` searches the PATH. With options or variables, only env itself can tell.
    if (interpreter.ends_with("/env") && !line.empty() && !line.starts_with('-') &&
        line.find_first_of(" \t=/") == std::string_view::npos) {
        interpreter = line;
        path = search_path(interpreter, cwd, environment);
    }
    if (!path || file_kind(*path) != FileKind::executable) {
        refuse(fmt::format("needs the interpreter {}, which is missing or not executable",
                           in_quotes(interpreter)),
               "install it, or correct the #! line");
    }
}

}  // namespace rmgr::cli
