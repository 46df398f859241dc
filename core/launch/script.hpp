// A job runs the text that its script had when the job was submitted. This file finds the script
// in a command, and works out the command that runs a copy of it under the script's own name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/units.hpp"
#include "core/job/job.hpp"

namespace rmgr {

// A larger script is not copied, and only this much of it is searched for directives.
constexpr std::size_t most_script_bytes = mib;

// Bash is looked for in these places, to run a script that has no `#!` line.
inline constexpr std::array usual_bashes{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};

struct ScriptCopy {
    std::optional<std::string> path;  // absolute; not set if the text came from no file
    std::int64_t word = 0;            // the index of the word that names it in the command
    std::string text;

    bool operator==(const ScriptCopy&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("path", self.path);
        visit("word", self.word);
        visit("text", self.text);
    }
};

// Throws a usage error unless the copy is within the limits, and can belong to this command.
void validate(const ScriptCopy& script);
void validate(const ScriptCopy& script, const std::vector<std::string>& command);

// The word of a command that names a script, if any word does.
struct ScriptWord {
    std::size_t index = 0;
    bool is_operand = false;  // If not, the word is a program, which may be found on PATH.
};
ScriptWord script_word_of(const std::vector<std::string>& command);

// Whether the command is an interpreter with no script, such as `python3 -` or `bash`.
bool reads_script_from_input(const std::vector<std::string>& command);
// Whether `job` may write a script with this file name, because it names that file or runs a build
// tool. `own_script` is the text of the job's own script, if it has one.
bool may_write_script(const JobSpec& job, std::string_view own_script, std::string_view name);
// Throws if the directives differ, because a retry would run the new text under the old options.
void require_same_directives(std::string_view submitted, const ScriptCopy& current);

// Returns the program and the one argument of a `#!` line, or nothing if there is no such line.
std::vector<std::string> interpreter_of(std::string_view text);

// Whether these words name a launcher, or an interpreter that reads all of a script before it runs
// any of it. Either may be given the file itself while that is unchanged.
bool reads_whole_script(const std::vector<std::string>& words);

// A launch carries a text in the variables RM_SCRIPT_0, RM_SCRIPT_1 and so on. The job's first
// process does not get them: it gets the text as a file in memory, on this descriptor.
constexpr int script_descriptor = 3;
std::vector<std::string> script_variables(std::string_view text);
bool is_script_variable(std::string_view entry);

// How to run a copy. The words take the place of those of the command up to the script's own.
struct ScriptInvocation {
    std::vector<std::string> words;
    std::vector<std::string> variables;
    // Set if the interpreter cannot be told the script's name. The words are then for the script
    // runner, and hold the original ones after the index and the path of the script.
    bool needs_runner = false;
    bool reads_profile = false;  // The prelude reads the files of a login shell.
};
ScriptInvocation invocation_of(const ScriptCopy& script, const std::vector<std::string>& command);

}  // namespace rmgr
