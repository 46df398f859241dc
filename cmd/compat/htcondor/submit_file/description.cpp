#include "cmd/compat/htcondor/submit_file/description.hpp"

#include <fmt/core.h>

#include "cmd/compat/htcondor/values.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {

void Description::with(Keys keys,
                       const std::function<void(const std::string& value)>& action) const {
    for (const std::string_view key : keys) {
        std::string joined{key};
        std::erase(joined, '_');
        const Macros::Definition* found = macros_->find(key);
        if (found == nullptr) found = macros_->find(joined);
        const bool is_attribute = found == nullptr;
        if (is_attribute) found = macros_->find("my." + joined);
        if (found == nullptr) continue;
        const bool has_value = with_place(
            found->place.empty() ? found->key : fmt::format("{}: {}", found->place, found->key),
            [&] {
                const std::string whole =
                    found->is_data ? found->text : macros_->expand(found->text);
                const std::string value =
                    is_attribute ? unquoted(trim(whole)) : std::string{trim(whole)};
                if (!value.empty()) action(value);
                return !value.empty();
            });
        if (has_value) return;
    }
}

std::string Description::text(Keys keys) const {
    std::string text;
    with(keys, [&](const std::string& value) { text = value; });
    return text;
}

bool Description::is_on(std::string_view key, bool otherwise) const {
    with({key}, [&](const std::string& value) {
        const std::string word = lower_case(value);
        Value truth = allows({"yes", "t", "y", "1"}, word);
        if (truth == Value{false} && !allows({"no", "f", "n", "0"}, word))
            truth = macros_->evaluate(value);
        if (!std::holds_alternative<bool>(truth))
            throw Error{ErrorKind::usage, in_quotes(value) + " is neither true nor false",
                        "a comment needs a line of its own"};
        otherwise = std::get<bool>(truth);
    });
    return otherwise;
}

std::optional<std::int64_t> Description::integer(Keys keys) const {
    std::optional<std::int64_t> number;
    with(keys, [&](const std::string& value) { number = macros_->integer(value); });
    return number;
}

}  // namespace rmgr::compat::htcondor
