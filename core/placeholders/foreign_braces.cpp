#include "core/placeholders/foreign_braces.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/location.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

constexpr std::string_view separators = " \t\n;|&<>()`";
constexpr std::string_view digits = "0123456789";

bool is_letter(unsigned char byte) {
    return std::isalpha(byte) != 0 || byte > 127;
}

bool is_in_name(unsigned char byte) {
    return is_letter(byte) || std::isdigit(byte) != 0 || byte == '_';
}

bool has_only(std::string_view text, std::string_view also) {
    return std::ranges::all_of(text, [&](char byte) {
        return is_in_name(byte) || also.find(byte) != std::string_view::npos;
    });
}

bool is_one_of(std::string_view word, auto... words) {
    return ((word == words) || ...);
}

bool ends_in(std::string_view text, std::string_view characters) {
    return !text.empty() && characters.find(text.back()) != std::string_view::npos;
}

// Returns where the first f-string starts, or 0 if the text calls `format`.
std::size_t first_format_string(std::string_view text) {
    if (text.find(".format(") != std::string_view::npos) return 0;
    for (std::size_t at = text.find('f', 1); at != std::string_view::npos;
         at = text.find('f', at + 1)) {
        const std::string_view after = text.substr(at + 1);
        if ((after.starts_with('"') || after.starts_with('\'') || after.starts_with("\\\"")) &&
            ends_in(text.substr(0, at), " \t\n(,=+[:;"))
            return at;
    }
    return std::string_view::npos;
}

// This is true for `%{http_code}`, `HEAD^{tree}`, `$hash{key}`, `\p{L}` and `function(x){x}`.
bool follows_sigil(std::string_view before) {
    if (ends_in(before, "%@^#)") || before.ends_with("->")) return true;
    while (!before.empty() && is_in_name(before.back())) before.remove_suffix(1);
    return ends_in(before, "$\\");
}

}  // namespace

void ForeignBraces::start_word(std::string_view text, bool is_line) {
    text_ = text;
    is_line_ = is_line;
    read_ = 0;
    format_from_ = text.find('{') == std::string_view::npos ? std::string_view::npos
                                                            : first_format_string(text);
}

void ForeignBraces::read_up_to(std::size_t end) {
    while (read_ < end) {
        const std::size_t stop =
            std::min(text_.find_first_of(" \t\n;|&()`'\"", read_), text_.size());
        const std::string_view word = last_name_of(text_.substr(read_, stop - read_));
        read_ = stop + 1;
        has_named_placeholders_ |=
            is_one_of(word, "parallel", "env_parallel", "rmgr") ||
            (has_placeholders_ && (word.starts_with("-I") || word.starts_with("--replace")));
        has_find_ |= word == "find";
        has_placeholders_ |=
            is_one_of(word, "xargs", "parallel", "env_parallel", "fd", "fdfind", "rush", "rmgr");
        has_patterns_ |= is_one_of(word, "grep", "egrep", "zgrep", "rg", "sed", "awk", "gawk",
                                   "mawk", "perl", "[[");
        has_jq_ |= is_one_of(word, "jq", "yq");
    }
}

bool ForeignBraces::runs_parallel() {
    end_word();
    return has_placeholders_;
}

bool ForeignBraces::owns(const Braced& braced, bool is_near) {
    read_up_to(braced.start);
    const std::string_view name = braced.name;
    const std::string_view before = text_.substr(0, braced.start);
    const std::string_view after = text_.substr(braced.end);
    const bool is_bare = is_line_ && braced.quoting == Quoting::bare;
    if (!is_bare && format_from_ < braced.start) return true;
    if (is_one_of(name, "print", "next", "exit", "getline", "nextfile")) return true;
    if (!name.empty() && name.find_first_not_of(digits) == std::string_view::npos) {
        // The count of a regular expression follows what it repeats, and is hardly ever 1.
        if (before.empty() || (is_bare && ends_in(before, separators))) return has_placeholders_;
        return has_placeholders_ || has_patterns_ || ends_in(before, "])") ||
               follows_sigil(before) || (name != "1" && is_in_name(before.back()));
    }
    if (is_near && looks_like_name(name, true) && !has_jq_) return false;
    if (looks_like_name(name, false) ? has_named_placeholders_ : has_placeholders_) return true;
    if (has_find_ && name.empty()) return true;
    // Several words are a statement, unless they stand where the name of a column could.
    if (name.find(' ') != std::string_view::npos && !name.starts_with('=') &&
        (has_patterns_ || name.starts_with("print") ||
         (!is_bare && !before.empty() && !ends_in(before, "/=_-."))))
        return true;
    // `{fd}>file` gives a descriptor a name.
    if (is_bare)
        return !name.empty() && before.ends_with(' ') && after.find_first_of("<>") == 0 &&
               name.find("fd") != std::string_view::npos;
    if (has_jq_ && (after.empty() || after.find_first_of(" '\"|,)]}") == 0)) return true;
    // These braces hold a command of sed, or a block that starts with an address.
    if (has_patterns_ && ends_in(before, "/!$") && !after.starts_with('/') &&
        (name.size() == 1 || name.starts_with('/')))
        return true;
    return follows_sigil(before);
}

bool ForeignBraces::is_file_name(const Braced& braced, bool in_array) const {
    const std::size_t start = is_line_ ? text_.find_last_of(separators, braced.start) + 1 : 0;
    const std::size_t end =
        std::min(is_line_ ? text_.find_first_of(separators, braced.end) : std::string_view::npos,
                 text_.size());
    std::string_view before = text_.substr(start, braced.start - start);
    std::string_view after = text_.substr(braced.end, end - braced.end);
    if (braced.quoting != Quoting::bare) {
        if (!before.starts_with('"') || !after.ends_with('"')) return false;
        before.remove_prefix(1);
        after.remove_suffix(1);
    }
    if (!has_only(before, "./-=~$") || !has_only(after, "./-")) return false;
    // By itself, it is a value that a plain job must be able to pass on.
    const bool is_alone = after.empty() && (before.empty() || before.ends_with('='));
    return in_array || !is_alone ||
           (is_line_ && braced.quoting == Quoting::bare && before.empty() &&
            !text_.substr(0, start).ends_with("echo "));
}

bool opens_body_or_key(std::string_view before) {
    if (trim(before).ends_with(')'))
        return trim(before.substr(0, before.rfind('('))).ends_with("function");
    if (before.ends_with("->")) before.remove_suffix(2);
    const std::size_t sigil = before.rfind('$');
    if (sigil == std::string_view::npos) return false;
    const std::string_view variable = before.substr(sigil + 1);
    return !variable.empty() && leading_name(variable) == variable;
}

bool is_form_of_parallel(std::string_view name) {
    if (name.size() > 1 && name.starts_with('=') && name.ends_with('=')) return true;
    if (name.find_first_of(" ,;\"'") != std::string_view::npos || name == "0") return false;
    const std::size_t number = name.starts_with('-') ? 1 : 0;
    const std::size_t rest = std::min(name.find_first_not_of(digits, number), name.size());
    if (rest > number) name.remove_prefix(rest);
    return name.find_first_not_of("./+") == std::string_view::npos ||
           name.find_first_of("%#^/=") == 0 || (rest == 0 && name.starts_with(':'));
}

bool looks_like_name(std::string_view name, bool is_near) {
    if (std::ranges::none_of(name, is_letter)) return false;
    if (!is_near)
        return is_in_name(name.front()) && has_only(name, "- .") &&
               name.find("..") == std::string_view::npos;
    return has_only(name, "- ./:") &&
           (name.find("..") == std::string_view::npos || name.ends_with('.'));
}

}  // namespace rmgr
