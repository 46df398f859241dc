#include "cmd/api/instance/join_token.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/api/instance/system_options.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

std::string saved_path(const Instance& worker) {
    return worker.state + "/token";
}

bool is_hex(std::string_view text, std::size_t length) {
    return text.size() == length &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

JoinToken JoinToken::read(const std::string& path) {
    const UniqueFd file{path == "-" ? ::dup(STDIN_FILENO)
                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) {
        const int code = errno;
        // A token on the command line would show in `ps`, in the shell's history and in logs.
        if (path.starts_with("rmgr1."))
            throw Error{ErrorKind::usage, "--token-file was given the token itself",
                        "put it in a file, or pipe it to --token-file -"};
        throw system_failure("cannot read the token in " + printable(path), code);
    }
    std::string text;
    // An email may have wrapped the token, and an editor may have added a byte order mark or used
    // UTF-16.
    for (char byte = 0; text.size() < kib && ::read(file.get(), &byte, 1) == 1;) {
        if (byte > ' ' && byte <= '~' && byte != '"' && byte != '\'') text += byte;
    }
    text = lower_case(text);
    const auto parts = split(text, '.');
    if (parts.size() != 3 || parts[0] != "rmgr1" || !is_hex(parts[1], 64) ||
        !is_hex(parts[2], 32)) {
        throw Error{ErrorKind::refused,
                    fmt::format("{} holds no whole token",
                                path == "-" ? "standard input" : printable(path)),
                    "it must have only what 'rmgr token create' printed, which starts with rmgr1."};
    }
    return {std::string{parts[1]}, std::string{parts[2]}};
}

JoinToken JoinToken::load(const Instance& worker) {
    if (path_exists(saved_path(worker))) return read(saved_path(worker));
    throw Error{ErrorKind::usage, "this worker is in no pool, so it needs a token",
                "run 'rmgr token create' on the broker's machine, and give --token-file"};
}

bool JoinToken::save(const Instance& worker) const {
    return provide_file(saved_path(worker), text() + '\n', 0600);
}

void JoinToken::forget(const Instance& worker) {
    ::unlink(saved_path(worker).c_str());
}

bool is_joined_worker(const Instance& instance) {
    if (!instance.shared)
        return path_exists(saved_path(instance)) && !path_exists(instance.database());
    return SystemOptions::load(instance).value_or(SystemOptions{}).join.has_value();
}

}  // namespace rmgr
