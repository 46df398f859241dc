// The script that a --shell line starts with, as in `./job.sh > out`. Only the line's first command
// counts, because the commands before a later one may change the directory or write the script.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

// The words at the start of the line that mean only themselves to a shell. There are none if a copy
// of a script could not take their place.
std::vector<std::string> plain_words_of(std::string_view line);

// The line with `words`, run with `variables`, in place of its first `count` words.
std::string with_first_words(std::string_view line, std::size_t count,
                             std::span<const std::string> variables,
                             std::span<const std::string> words);

}  // namespace rmgr
