#include "core/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace rmgr {
namespace {

constexpr std::size_t longest_quote = 200;

unsigned byte_at(std::string_view text, std::size_t index) {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0U;
}

// A terminal acts on a control character instead of drawing it.
bool is_control(std::string_view character) {
    if (character.size() == 1) return byte_at(character, 0) < 0x20 || character[0] == 0x7f;
    const auto within = [&](std::string_view first, std::string_view last) {
        return character >= first && character <= last;
    };
    return within("\xc2\x80", "\xc2\x9f") ||
           (character.size() == 3 && byte_at(character, 0) == 0xe2 &&
            (within("\xe2\x80\xa8", "\xe2\x80\xae") ||  // NOLINT(misc-misleading-bidirectional)
             within("\xe2\x81\xa6", "\xe2\x81\xa9")));  // NOLINT(misc-misleading-bidirectional)
}

std::string escaped(std::string_view text, std::string_view also) {
    std::string result;
    while (!text.empty()) {
        const std::size_t length = utf8_length(text);
        const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
        text.remove_prefix(character.size());
        if (length > 0 && !is_control(character)) {
            if (also.find(character) != std::string_view::npos) result += '\\';
            result += character;
            continue;
        }
        for (const char byte : character) {
            switch (byte) {
                case '\n': result += "\\n"; break;
                case '\r': result += "\\r"; break;
                case '\t': result += "\\t"; break;
                default: result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
            }
        }
    }
    return result;
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
    std::string result{text};
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (;;) {
        const std::size_t end = text.find(separator);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

std::string join(std::span<const std::string> words, std::string_view separator) {
    std::string result;
    for (const std::string& word : words) {
        if (&word != words.data()) result += separator;
        result += word;
    }
    return result;
}

std::string some_of(std::span<const std::string> items, std::size_t most) {
    if (items.size() <= most) return join(items, ", ");
    return fmt::format("{} and {} more", join(items.first(most), ", "), items.size() - most);
}

bool has_word(std::string_view code, std::string_view word) {
    const auto continues = [&](std::size_t at) {
        return at < code.size() && (std::isalnum(static_cast<unsigned char>(code[at])) != 0 ||
                                    code[at] == '_' || code[at] == '.');
    };
    for (std::size_t at = code.find(word); at != std::string_view::npos;
         at = code.find(word, at + 1)) {
        const bool in_comment = trim(code.substr(code.rfind('\n', at) + 1)).starts_with('#');
        if (!in_comment && !continues(at - 1) && !continues(at + word.size())) return true;
    }
    return false;
}

std::size_t utf8_length(std::string_view text) {
    if (text.empty()) return 0;
    const unsigned first = byte_at(text, 0);
    if (first < 0x80) return 1;
    if (first < 0xc2 || first > 0xf4) return 0;
    const std::size_t length = 2U + (first >= 0xe0 ? 1U : 0U) + (first >= 0xf0 ? 1U : 0U);
    for (std::size_t index = 1; index < length; ++index) {
        if ((byte_at(text, index) & 0xc0U) != 0x80) return 0;
    }
    const unsigned second = byte_at(text, 1);
    const bool overlong = (first == 0xe0 && second < 0xa0) || (first == 0xf0 && second < 0x90);
    const bool unassignable = (first == 0xed && second > 0x9f) || (first == 0xf4 && second > 0x8f);
    return overlong || unassignable ? 0 : length;
}

std::string printable(std::string_view text) {
    const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
    return std::ranges::all_of(text, is_plain) ? std::string{text} : escaped(text, "");
}

std::string in_quotes(std::string_view text) {
    return fmt::format("'{}{}'", printable(text.substr(0, longest_quote)),
                       text.size() > longest_quote ? "..." : "");
}

std::string single_quoted(std::string_view text) {
    std::string word = "'";
    for (const char byte : text) word += byte == '\'' ? "'\\''" : std::string(1, byte);
    return word + "'";
}

std::string shell_word(std::string_view word) {
    constexpr std::string_view plain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    // zsh expands a leading `=`.
    if (!word.empty() && word[0] != '=' &&
        word.find_first_not_of(plain) == std::string_view::npos) {
        return std::string{word};
    }
    return printable(word) == word ? single_quoted(word) : "$'" + escaped(word, "\\'") + "'";
}

std::string shell_line(std::span<const std::string> words) {
    std::string line;
    for (const std::string& word : words) {
        if (!line.empty()) line += ' ';
        line += shell_word(word);
    }
    return line;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> before(to.size() + 1);
    std::vector<std::size_t> last(to.size() + 1);
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0U);
    for (std::size_t i = 1; i <= from.size(); ++i) {
        before.swap(last);
        last.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
            row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                row[j] = std::min(row[j], before[j - 2] + 1);
            }
        }
    }
    return row.back();
}

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
    if (word.size() > longest_quote) return std::nullopt;
    const std::string lower = lower_case(word);
    std::optional<std::string_view> best;
    std::size_t best_distance = 3;
    for (const std::string_view candidate : candidates) {
        const std::string name = lower_case(candidate);
        std::size_t distance = edit_distance(lower, name);
        // Two edits turn many short words into unrelated ones, such as `halt` into `hold`.
        if (distance == 2 && lower.size() < 8 && !std::ranges::is_permutation(lower, name))
            distance = 3;
        const bool shortened = lower.size() >= 3 && candidate.starts_with(lower);
        const bool lengthened = candidate.size() >= 3 && lower.starts_with(candidate);
        if (shortened || lengthened) distance = std::min<std::size_t>(distance, 1);
        if (distance < best_distance && distance < word.size()) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates,
                         std::string otherwise) {
    const auto meant = nearest(word, candidates);
    return meant ? fmt::format("did you mean {}?", in_quotes(*meant)) : std::move(otherwise);
}

std::string counted(long long count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace rmgr
