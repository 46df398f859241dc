// The forms of HTCondor's values.
#pragma once

#include "cmd/compat/script.hpp"
#include "core/base/expression.hpp"
#include "core/base/units.hpp"

namespace rmgr::compat::htcondor {

// Without the double quotes around it, if it has them.
std::string unquoted(std::string_view text);
// In the old style, or in the new one, which has double quotes around it all.
Words parse_arguments(std::string_view text);
Words parse_environment(std::string_view text);
// At commas and blanks.
Words loose_items(std::string_view text);
// `512`, `1.5 GB`: as a count of `unit`, which a bare number is too. Not set for anything else.
std::optional<double> size_in(std::string_view text, Bytes unit);

// As an expression would spell it. `plain_text` leaves a string as it is.
std::string literal_of(const Value& value);
std::string plain_text(const Value& value);
// By a format of printf's that has at most one field.
std::string formatted(std::string_view format, const Value& value);

}  // namespace rmgr::compat::htcondor
