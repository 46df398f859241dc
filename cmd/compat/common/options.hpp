// Holds the options that another system's command was given, on its command line or in directives.
#pragma once

#include <initializer_list>
#include <span>

#include "cmd/compat/common/script.hpp"

namespace rmgr::compat {

struct GivenOption {
    std::string name;  // This is the full name, without dashes.
    Words values;
    std::string place;  // It is empty for the command line.
    std::string_view dashes = "-";
    std::string suffix;  // HTCondor has suffixes such as the `:jh` of `-af:jh`.
    bool is_ignored = false;
    bool is_soft = false;  // It follows Grid Engine's -soft.

    // Returns the last value, or an empty string.
    [[nodiscard]] const std::string& value() const;
    // Returns the option as a user could write it.
    [[nodiscard]] std::string text() const;
    // Returns text such as `job.sh:3: --mem`.
    [[nodiscard]] std::string label() const;
    // Calls `action`, and puts the label before the message of any Error.
    void take(const auto& action) const {
        with_place(label(), [&] { action(*this); });
    }
};

// The options of a command of Grid Engine or HTCondor, which have one dash.
//
// `used` and `ignored` are lists with spaces between, in which the first to fit counts. A `|` marks
// how far a name may be cut short, and its ending says which of the next words are its values:
//   =  ==   one word, or two
//   +  ?  * one, at most one, or any number, of words that do not start with a dash
//   ...     all the rest
struct DashSyntax {
    std::string_view used;
    std::string_view ignored;
    std::string_view unknown;  // That system says this about an unknown option.
    std::string_view manual;
    bool is_lenient = false;  // `--name` and `-name:suffix` are accepted too.
};

bool is_option(std::string_view word);
// Removes the first word and its values from `words`. Throws a usage error.
GivenOption take_option(std::span<const std::string>& words, const DashSyntax& syntax);

// If options are repeated or conflict, the last one wins.
class GivenOptions {
public:
    void add(GivenOption given) { given_.push_back(std::move(given)); }
    // The options of `other` override ours.
    void add_all(const GivenOptions& other);
    // Reads options in any position, and returns the other words.
    Words read_among_operands(std::span<const std::string> words, const DashSyntax& syntax);

    [[nodiscard]] const std::vector<GivenOption>& all() const { return given_; }
    // Returns null if none of them was given.
    [[nodiscard]] const GivenOption* last_of(std::initializer_list<std::string_view> names) const;
    [[nodiscard]] bool has(std::string_view name) const { return last_of({name}) != nullptr; }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    // Returns the comma-separated items of every occurrence of the option.
    [[nodiscard]] Words items(std::string_view name) const;

    // `with` calls `action` for the last of `names`, and `each` for every option of one name.
    void with(std::initializer_list<std::string_view> names, const auto& action) const {
        if (const GivenOption* given = last_of(names)) given->take(action);
    }
    void each(std::string_view name, const auto& action) const {
        for (const GivenOption& given : given_) {
            if (given.name == name) given.take(action);
        }
    }

    void forget_before(const GivenOption& given);

private:
    std::vector<GivenOption> given_;
};

}  // namespace rmgr::compat
