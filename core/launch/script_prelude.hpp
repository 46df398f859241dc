// An interpreter reads the copy of a script from a descriptor. Each function here returns the
// script with code before it that makes it look as if it had been read from its own file. No line
// of the script changes its number.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

constexpr std::string_view copy_path = "/dev/fd/3";

// Bash takes the script's name as its first argument, and other shells as `$0`. Bash lets the
// prelude assign BASH_SOURCE only if it has inherited that variable.
// With `reads_profile`, it goes on to read the start-up files of `bash -l`.
std::string with_shell_prelude(std::string_view text, bool reads_profile);
// Keeps the file of BASH_ENV working in a shell that inherits BASH_SOURCE for the prelude.
void prepare_bash_env(std::vector<std::string>& environment, bool reads_profile);
// Zsh takes the script's name as its first argument.
std::string with_zsh_prelude(std::string_view text);
// This prelude is for a shell that has the script's name as `$0`, and needs nothing more.
std::string with_plain_prelude(std::string_view text);
// Python takes the script's name as its first argument.
std::string with_python_prelude(std::string_view text);
// The name must hold no double quote and no line end.
std::string with_perl_prelude(std::string_view text, std::string_view name);
std::string with_r_prelude(std::string_view text, std::string_view name);

}  // namespace rmgr
