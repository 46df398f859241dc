#include "cmd/errands/script_runner.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cmd/cli/output/print.hpp"
#include "core/job/script.hpp"
#include "core/job/shipment.hpp"
#include "core/text.hpp"
#include "exec/kernel_files.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

namespace fs = std::filesystem;

// Writes the text below `root` at the script's own path. Every other name in the folders on that
// path is a link to the real one, so the script finds what lies beside and above it. The folders
// are read-only, because a new file in them would be lost with them.
std::string write_among_links(const fs::path& script, std::string_view text, fs::path root) {
    fs::path real = "/";
    std::vector<fs::path> folders;
    for (const fs::path& name : script.relative_path()) {
        make_directories(root, 0700);
        folders.push_back(root);
        for (const std::string& entry : entries_of(real)) {
            if (entry != name) fs::create_symlink(real / entry, root / entry);
        }
        real /= name;
        root /= name;
    }
    write_new_file(root, text, 0500);
    for (const fs::path& folder : folders)
        fs::permissions(folder, fs::perms::owner_read | fs::perms::owner_exec);
    return root;
}

}  // namespace

std::string take_script_text() {
    const UniqueFd file{script_descriptor};
    return read_all(file.get()).value_or("");
}

int script_runner_main(std::span<const std::string> arguments) {
    constexpr std::size_t own_arguments = 3;
    const auto word = arguments.size() > own_arguments ? parse_integer(arguments[1]) : std::nullopt;
    if (!word) throw role_misused();
    std::vector<std::string> command{arguments.begin() + own_arguments, arguments.end()};
    const std::string& name = arguments[2];
    if (const std::string text = take_script_text(); read_file(name) != text) {
        const bool is_operand = script_word_of(command).is_operand;
        command.at(static_cast<std::size_t>(*word)) =
            write_among_links(fs::weakly_canonical(fs::absolute(name)), text,
                              fmt::format("{}/{}script", arguments[0], own_file_prefix));
        // We run the interpreter ourselves, because the folder may allow no programs.
        const auto interpreter = is_operand ? std::vector<std::string>{} : interpreter_of(text);
        command.insert(command.begin() + *word, interpreter.begin(), interpreter.end());
    }
    ::execvp(command.front().c_str(), pointers_to(command).data());
    const int code = errno;
    cli::note(system_failure("cannot run " + printable(command.front()), code).line());
    return code == ENOENT ? 127 : 126;
}

}  // namespace rmgr
