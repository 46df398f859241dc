#include "cmd/node/executor/script_runner.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/launch/script.hpp"
#include "core/launch/transfer_list.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

namespace fs = std::filesystem;

// Returns a new hidden name in the folder of `file`. The file that gets this name is removed
// together with `scratch`.
fs::path hidden_name_beside(const fs::path& file, const fs::path& scratch) {
    const std::string unique = random_hex(6);
    fs::path hidden = file.parent_path() /
                      fmt::format("{}{}-{}", own_file_prefix, unique, file.filename().string());
    make_directories(scratch / outside_files_folder, 0700);
    fs::create_symlink(fs::absolute(hidden), scratch / outside_files_folder / unique);
    return hidden;
}

// Writes a hidden copy beside the script, or returns nothing if that folder cannot be written. If
// `name` is a link, the result is a link too.
std::optional<std::string> write_beside(const fs::path& name, const fs::path& real,
                                        std::string_view text, const fs::path& scratch) {
    std::error_code failure;
    const bool is_link = fs::is_symlink(name, failure);
    fs::path hidden = hidden_name_beside(name, scratch);
    const auto write = [&](const fs::path& path) {
        try {
            write_new_file(path, text, 0500);
            return true;
        } catch (const Error&) {
            return false;
        }
    };
    if (const fs::path copy = is_link ? hidden_name_beside(real, scratch) : "";
        is_link && write(copy)) {
        fs::create_symlink(copy, hidden, failure);
        return failure ? copy : hidden;
    }
    if (write(hidden)) return hidden;
    return std::nullopt;
}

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
    const std::string text = take_script_text();
    // We run a copy's interpreter ourselves, because the copy may be on a file system mounted
    // noexec.
    const auto interpreter =
        script_word_of(command).is_operand ? std::vector<std::string>{} : interpreter_of(text);
    std::vector<std::string> reader{command.begin(), command.begin() + *word};
    reader.insert(reader.end(), interpreter.begin(), interpreter.end());
    if (!reads_whole_script(reader) || read_file(name) != text) {
        const fs::path scratch = arguments[0];
        const fs::path real = fs::weakly_canonical(fs::absolute(name));
        const auto copy = write_beside(name, real, text, scratch);
        command.at(static_cast<std::size_t>(*word)) =
            copy
                ? *copy
                : write_among_links(real, text, scratch / fmt::format("{}script", own_file_prefix));
        command.insert(command.begin() + *word, interpreter.begin(), interpreter.end());
    }
    ::execvp(command.front().c_str(), pointers_to(command).data());
    const int code = errno;
    note(system_failure("cannot run " + printable(command.front()), code).line());
    return code == ENOENT ? 127 : 126;
}

}  // namespace rmgr
