// The options that another system's command was given, on its command line or in directives.
#pragma once

#include <initializer_list>
#include <span>

#include "cmd/compat/script.hpp"

namespace rmgr::compat {

struct Given {
    std::string name;  // in full, without its dashes
    Words values;
    std::string place;  // empty on the command line
    std::string_view dashes = "-";
    std::string suffix;  // HTCondor's, such as the `:jh` of `-af:jh`
    bool is_ignored = false;
    bool is_soft = false;  // it follows Grid Engine's -soft

    // The last, or an empty one.
    [[nodiscard]] const std::string& value() const;
    // As it could be written.
    [[nodiscard]] std::string text() const;
    // `job.sh:3: --mem`.
    [[nodiscard]] std::string label() const;
    // Any Error of `action` then starts with the label.
    void take(const auto& action) const {
        at(label(), [&] { action(*this); });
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
    std::string_view unknown;  // what that system says of any other
    std::string_view manual;
    bool is_lenient = false;  // it takes `--name` and `-name:suffix` too
};

bool is_option(std::string_view word);
// Removes the first word, and its values. Throws a usage error.
Given take_option(std::span<const std::string>& words, const DashSyntax& syntax);

// Of options that repeat or rival each other, the last counts.
class GivenOptions {
public:
    void add(Given given) { given_.push_back(std::move(given)); }
    // Those of `other` then count over ours.
    void add_all(const GivenOptions& other);
    // Options may stand anywhere. Returns the other words.
    Words read_among_operands(std::span<const std::string> words, const DashSyntax& syntax);

    [[nodiscard]] const std::vector<Given>& all() const { return given_; }
    // Null if none was given.
    [[nodiscard]] const Given* last_of(std::initializer_list<std::string_view> names) const;
    [[nodiscard]] bool has(std::string_view name) const { return last_of({name}) != nullptr; }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    // Between commas, of every time that it was given.
    [[nodiscard]] Words items(std::string_view name) const;

    // These have the option `take` the action: the last of `names`, or each of that name.
    void with(std::initializer_list<std::string_view> names, const auto& action) const {
        if (const Given* given = last_of(names)) given->take(action);
    }
    void each(std::string_view name, const auto& action) const {
        for (const Given& given : given_) {
            if (given.name == name) given.take(action);
        }
    }

    void forget_before(const Given& given);

private:
    std::vector<Given> given_;
};

}  // namespace rmgr::compat
