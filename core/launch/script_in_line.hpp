// Finds the script that a --shell line runs, as in `cd data && ./job.sh > out`, and rewrites the
// line to run a copy of it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/launch/script.hpp"

namespace rmgr {

// The first command of a line that does more than prepare for the next. A later command does not
// count, because this one may write its script. Nor does one inside a loop or any other construct.
struct MainCommand {
    // These are the words up to the script's name. There are none if a copy cannot replace them.
    std::vector<std::string> words;
    std::string_view text;                      // those words, as a part of the line
    std::vector<std::string_view> directories;  // the operands of each `cd` before it
    std::size_t pipeline_start = 0;             // the offset of its pipeline in the line
    bool follows_and = false;                   // Whether `&&` comes before that pipeline.
};
MainCommand main_command_of(std::string_view line);

// The result is not set if the line has no such command. It never needs the script runner.
std::optional<ScriptInvocation> invocation_in_line(ScriptCopy script, std::string_view line);

// Returns the line with `words`, run with `variables`, in place of its main command's words. With
// `path`, the line first checks that the script's name leads to that file.
std::string with_main_command(std::string_view line, std::span<const std::string> variables,
                              std::span<const std::string> words,
                              const std::optional<std::string>& path);

}  // namespace rmgr
