#include "cmd/compat/htcondor/values.hpp"

#include <fmt/core.h>
#include <fmt/printf.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\n';
}

Words split_new_style(std::string_view text) {
    Words words;
    bool in_word = false;
    bool in_group = false;
    for (std::size_t next = 1; next < text.size(); ++next) {
        const char byte = text[next];
        const bool doubled =
            text.substr(next + 1).starts_with(byte) && (byte == '"' || (byte == '\'' && in_group));
        if (byte == '"' && !doubled) {
            if (next + 1 == text.size() && !in_group) return words;
            break;
        }
        if (is_blank(byte) && !in_group) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (byte == '\'' && !doubled) {
            in_group = !in_group;
        } else {
            words.back() += byte;
            next += doubled ? 1 : 0;
        }
    }
    throw Error{ErrorKind::usage, "the quotes do not match",
                "put double quotes around the whole value, single quotes around a word with "
                "spaces, and write "
                "a quote itself twice"};
}

}  // namespace

std::string unquoted(std::string_view text) {
    return std::string{text.size() > 1 && text.starts_with('"') && text.ends_with('"')
                           ? text.substr(1, text.size() - 2)
                           : text};
}

Words parse_arguments(std::string_view text) {
    if (text.starts_with('"')) return split_new_style(text);
    Words words(1);
    for (std::size_t next = 0; next < text.size(); ++next) {
        if (text[next] == '"')
            throw Error{
                ErrorKind::usage, "Found illegal unescaped double-quote",
                "write it as \\\", or put double quotes around the whole value and single quotes "
                "around a word with spaces"};
        if (text.substr(next).starts_with("\\\"")) ++next;
        if (is_blank(text[next])) words.emplace_back();
        if (!is_blank(text[next])) words.back() += text[next];
    }
    std::erase(words, "");
    return words;
}

Words parse_environment(std::string_view text) {
    Words entries = text.starts_with('"') ? split_new_style(text) : list_items(text, ';');
    for (const std::string& entry : entries) {
        if (entry.find('=') == std::string::npos || entry.starts_with('='))
            throw Error{ErrorKind::usage, in_quotes(entry) + " is not NAME=VALUE",
                        "write it like \"A=1 B='two words'\""};
    }
    return entries;
}

Words loose_items(std::string_view text) {
    std::string plain{text};
    std::ranges::replace_if(plain, is_blank, ',');
    return list_items(plain);
}

std::optional<double> size_in(std::string_view text, Bytes unit) {
    text = trim(text);
    double number = 0;
    const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number);
    if (failure != std::errc{} || !std::isfinite(number)) return std::nullopt;
    const std::string suffix = lower_case(trim({rest, text.end()}));
    if (suffix.empty()) return number;
    const std::size_t power = std::string_view{"bkmgt"}.find(suffix.front());
    if (power == std::string_view::npos || !allows({"", "b", "ib"}, suffix.substr(1)))
        return std::nullopt;
    return std::ceil(number * std::pow(1024, power) / static_cast<double>(unit));
}

std::string literal_of(const Value& value) {
    if (const auto* list = std::get_if<std::vector<Value>>(&value)) {
        Words items(list->size());
        std::ranges::transform(*list, items.begin(), literal_of);
        return fmt::format("{{ {} }}", join(items, ","));
    }
    const auto* text = std::get_if<std::string>(&value);
    if (text == nullptr) return value.text();
    std::string quoted = "\"";
    for (const char byte : *text) (quoted += byte == '"' || byte == '\\' ? "\\" : "") += byte;
    return quoted + '"';
}

std::string plain_text(const Value& value) {
    const auto* text = std::get_if<std::string>(&value);
    return text != nullptr ? *text : literal_of(value);
}

std::string formatted(std::string_view format, const Value& value) {
    std::size_t field = format.find('%');
    while (field != std::string_view::npos && format.substr(field).starts_with("%%"))
        field = format.find('%', field + 2);
    const std::size_t end = field == std::string_view::npos
                                ? field
                                : format.find_first_not_of("-+ #.0123456789l", field + 1);
    const double* given = std::get_if<double>(&value);
    const double number = given != nullptr ? std::clamp(*given, -9e18, 9e18)
                                           : static_cast<double>(value == Value{true});
    std::string own{format};
    // A width of more than three digits would only waste memory.
    const auto digits =
        std::ranges::search_n(format.substr(std::min(field, format.size()), end - field), 4, true,
                              {}, [](char byte) { return byte >= '0' && byte <= '9'; });
    try {
        if (!digits.empty() ||
            std::ranges::count(format.substr(std::min(end, format.size())), '%') % 2 != 0)
            throw fmt::format_error{"too much"};
        const char letter = end < format.size() ? format[end] : 's';
        if (letter == 'v' || letter == 'V') own[end] = 's';
        if (letter == 's' || letter == 'v' || letter == 'V')
            return fmt::sprintf(own, letter == 'V' ? literal_of(value) : plain_text(value));
        if (std::string_view{"feEgG"}.find(letter) != std::string_view::npos)
            return fmt::sprintf(own, number);
        if (std::string_view{"diuxXo"}.find(letter) != std::string_view::npos)
            return fmt::sprintf(own, static_cast<long long>(number));
        throw fmt::format_error{"no such field"};
    } catch (const fmt::format_error&) {
        throw Error{ErrorKind::usage, in_quotes(format) + " is not a format",
                    "give one field, such as %04d, %.2f or %s"};
    }
}

}  // namespace rmgr::compat::htcondor
