// Functions on text. Text from users may hold any bytes, so it is escaped before it is shown.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> words, std::string_view separator);
// Names at most `most` items, as in `a, b, c and 7 more`.
std::string some_of(std::span<const std::string> items, std::size_t most);
// Whether `code` has `word` as a whole name, in a line that is not a `#` comment.
bool has_word(std::string_view code, std::string_view word);

// Returns the length of the UTF-8 character that `text` starts with, or 0 if that is invalid.
std::size_t utf8_length(std::string_view text);

// Escapes control characters, direction overrides and bytes that are not UTF-8: `\n`, `\x1b`.
std::string printable(std::string_view text);
// Escapes, shortens and quotes text for use in a message.
std::string in_quotes(std::string_view text);
// Any POSIX shell reads the result as one word with these bytes. It may not be printable.
std::string single_quoted(std::string_view text);
// The result is printable, and bash and zsh read it back as the same bytes.
std::string shell_word(std::string_view word);
std::string shell_line(std::span<const std::string> words);

// Counts the edits that turn one word into the other. A swap of two neighbours is one edit.
std::size_t edit_distance(std::string_view from, std::string_view to);
// Returns the candidate that `word` is a plausible typo of, or a shorter or longer form of.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

// Returns a hint that suggests the nearest candidate, or `otherwise` if none is close.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates,
                         std::string otherwise);

// Returns text such as `1 job` or `2 jobs`.
std::string counted(long long count, std::string_view noun);

}  // namespace rmgr
