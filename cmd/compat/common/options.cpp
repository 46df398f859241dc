#include "cmd/compat/common/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"

namespace rmgr::compat {
namespace {

struct Known {
    std::string name;
    std::string_view ending;
};

std::optional<Known> find_known(std::string_view list, std::string_view written, bool is_lenient) {
    for (const std::string_view entry : split(list, ' ')) {
        const std::string_view marked = entry.substr(0, entry.find_first_of("=+?*."));
        const std::string_view shortest = marked.substr(0, marked.find('|'));
        std::string name{marked};
        std::erase(name, '|');
        if ((written.starts_with(shortest) && name.starts_with(written) && !name.empty()) ||
            (is_lenient && written == '-' + name))
            return Known{std::move(name), entry.substr(marked.size())};
    }
    return std::nullopt;
}

std::size_t value_count(std::string_view ending, std::span<const std::string> words) {
    if (ending == "...") return words.size();
    if (ending.empty() || ending.starts_with('=')) return ending.size();
    const auto dashed =
        std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
    const auto plain = static_cast<std::size_t>(dashed - words.begin());
    return ending == "*" ? plain : std::min<std::size_t>(plain, 1);
}

}  // namespace

const std::string& GivenOption::value() const {
    static const std::string none;
    return values.empty() ? none : values.back();
}

std::string GivenOption::text() const {
    if (dashes == "--") return fmt::format("--{}{}{}", name, value().empty() ? "" : "=", value());
    return fmt::format("{}-{}{}{}", is_soft ? "-soft " : "", name, values.empty() ? "" : " ",
                       join(values, " "));
}

std::string GivenOption::label() const {
    return fmt::format("{}{}{}{}", place, place.empty() ? "" : ": ", dashes, name);
}

bool is_option(std::string_view word) {
    return word.size() > 1 && word.starts_with('-');
}

GivenOption take_option(std::span<const std::string>& words, const DashSyntax& syntax) {
    const std::string_view word = words.front();
    words = words.subspan(1);
    const std::string_view bare = syntax.is_lenient ? word.substr(0, word.find(':')) : word;
    const auto used = find_known(syntax.used, bare.substr(1), syntax.is_lenient);
    const auto known = used ? used : find_known(syntax.ignored, bare.substr(1), syntax.is_lenient);
    if (!known)
        throw Error{ErrorKind::usage, fmt::format("{} {}", syntax.unknown, in_quotes(word)),
                    fmt::format("{} lists the options", syntax.manual)};
    const std::size_t count = value_count(known->ending, words);
    if (count > words.size() || (known->ending == "+" && count == 0))
        throw Error{ErrorKind::usage, printable(word) + " needs a value"};
    const auto values = std::exchange(words, words.subspan(count)).first(count);
    return {.name = known->name,
            .values = Words{values.begin(), values.end()},
            .suffix = std::string{word.substr(bare.size())},
            .is_ignored = !used};
}

void GivenOptions::add_all(const GivenOptions& other) {
    given_.insert(given_.end(), other.given_.begin(), other.given_.end());
}

Words GivenOptions::read_among_operands(std::span<const std::string> words,
                                        const DashSyntax& syntax) {
    Words operands;
    while (!words.empty()) {
        if (is_option(words.front())) {
            add(take_option(words, syntax));
        } else {
            operands.push_back(words.front());
            words = words.subspan(1);
        }
    }
    return operands;
}

const GivenOption* GivenOptions::last_of(std::initializer_list<std::string_view> names) const {
    for (const GivenOption& given : std::views::reverse(given_)) {
        if (std::ranges::count(names, given.name) > 0) return &given;
    }
    return nullptr;
}

std::optional<std::string> GivenOptions::value(std::string_view name) const {
    const GivenOption* given = last_of({name});
    return given != nullptr ? std::optional{given->value()} : std::nullopt;
}

Words GivenOptions::items(std::string_view name) const {
    Words all;
    each(name, [&](const GivenOption& given) {
        std::ranges::move(list_items(given.value()), std::back_inserter(all));
    });
    return all;
}

void GivenOptions::forget_before(const GivenOption& given) {
    given_.erase(given_.begin(), given_.begin() + (&given - given_.data()));
}

}  // namespace rmgr::compat
