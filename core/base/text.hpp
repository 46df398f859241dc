// Users' text is bytes. These functions keep it harmless wherever it is shown.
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

// The length of the valid UTF-8 character that `text` starts with, or 0.
std::size_t utf8_length(std::string_view text);

// Escapes control characters, direction overrides and bytes that are not UTF-8: `\n`, `\x1b`.
std::string printable(std::string_view text);
// Printable, shortened and in quotes, for a message.
std::string in_quotes(std::string_view text);
// Any POSIX shell reads the result as one word with these bytes. It may not be printable.
std::string single_quoted(std::string_view text);
// Printable, and read back as the same bytes by bash or zsh.
std::string shell_word(std::string_view word);
std::string shell_line(std::span<const std::string> words);

// Counts the edits that turn one word into the other. A swap of two neighbours is one edit.
std::size_t edit_distance(std::string_view from, std::string_view to);
// Returns the candidate that `word` is a plausible typo of, or a shorter or longer form of.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

// A hint that asks whether that one was meant, or with none, `otherwise`.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates,
                         std::string otherwise);

// `1 job`, `2 jobs`.
std::string counted(long long count, std::string_view noun);

}  // namespace rmgr
