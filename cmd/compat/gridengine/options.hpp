// The options of `qsub`, from its command line, from `#$` lines and from files of defaults.
#pragma once

#include <span>

#include "cmd/compat/script.hpp"

namespace rmgr::compat::gridengine {

struct Given {
    std::string name;  // without its dash
    Words values;
    std::string place;  // empty on the command line
    bool is_soft = false;
    bool is_ignored = false;

    [[nodiscard]] const std::string& value() const { return values.back(); }
    [[nodiscard]] std::string text() const;
    // Any Error of `action` then names the option, and its line.
    void take(const auto& action) const {
        at(place.empty() ? '-' + name : place + ": -" + name, [&] { action(*this); });
    }
};

class Options {
public:
    // Returns the words from the first that is no option.
    Words read(std::span<const std::string> words, const std::string& place = {});
    // Those of the files of defaults, then of the script, and then these.
    [[nodiscard]] Options after(const Script& script) const;

    [[nodiscard]] const std::vector<Given>& all() const { return given_; }
    [[nodiscard]] const Given* last_of(std::initializer_list<std::string_view> names) const;
    [[nodiscard]] bool has(std::string_view name) const { return last_of({name}) != nullptr; }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    // For `y` and `n`.
    [[nodiscard]] bool is_on(std::string_view name, bool otherwise = false) const;

    void with(std::initializer_list<std::string_view> names, const auto& action) const {
        if (const Given* given = last_of(names)) given->take(action);
    }
    void each(std::string_view name, const auto& action) const {
        for (const Given& given : given_) {
            if (given.name == name) given.take(action);
        }
    }

private:
    void read_lines(const Script& script, std::string_view prefix);

    std::vector<Given> given_;
    bool is_soft_ = false;
    int files_read_ = 0;
};

}  // namespace rmgr::compat::gridengine
