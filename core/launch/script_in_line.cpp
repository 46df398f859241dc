#include "core/launch/script_in_line.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"

namespace rmgr {
namespace {

bool is_plain_byte(char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view{"_./+-=:,"}.find(byte) != std::string_view::npos;
}

// Empty, and `line` stays as it is, unless a whole plain word comes next.
std::string_view take_plain_word(std::string_view& line) {
    const std::string_view rest = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::string_view word{rest.begin(), std::ranges::find_if_not(rest, is_plain_byte)};
    const std::string_view after = rest.substr(word.size());
    if (word.empty() || (!after.empty() && after.find_first_of(" \t\n;|&") != 0)) return {};
    line = after;
    return word;
}

}  // namespace

std::vector<std::string> plain_words_of(std::string_view line) {
    // The copy is on descriptor 3.
    if (line.find("3>") != std::string_view::npos || line.find("3<") != std::string_view::npos)
        return {};
    std::vector<std::string> words;
    for (std::string_view word = take_plain_word(line); !word.empty(); word = take_plain_word(line))
        words.emplace_back(word);
    // A keyword, an assignment or the name of a function is for the shell itself.
    if (words.empty() || words.front() == "time" || words.front().find('=') != std::string::npos ||
        trim(line).starts_with('('))
        return {};
    return words;
}

std::string with_first_words(std::string_view line, std::size_t count,
                             std::span<const std::string> variables,
                             std::span<const std::string> words) {
    for (; count > 0; --count) take_plain_word(line);
    std::string result = variables.empty() ? "" : "/usr/bin/env";
    for (const auto& list : {variables, words}) {
        for (const std::string& word : list) {
            result += " '";
            for (const char byte : word) result += byte == '\'' ? R"('\'')" : std::string(1, byte);
            result += '\'';
        }
    }
    return result += line;
}

}  // namespace rmgr
