// Parses and formats values as HTCondor writes them.
#pragma once

#include "cmd/compat/common/script.hpp"
#include "core/base/expression.hpp"
#include "core/base/units.hpp"

namespace rmgr::compat::htcondor {

// Removes the double quotes around the text, if it has them.
std::string unquoted(std::string_view text);
// Both accept the old style and the new one, which has double quotes around the whole value.
Words parse_arguments(std::string_view text);
Words parse_environment(std::string_view text);
// Splits the text at commas and blanks.
Words loose_items(std::string_view text);
// Converts `512` or `1.5 GB` to a count of `unit`, which a bare number already is. Returns nothing
// for other text.
std::optional<double> size_in(std::string_view text, Bytes unit);

// `literal_of` writes a value as in an expression. `plain_text` does not quote a string.
std::string literal_of(const Value& value);
std::string plain_text(const Value& value);
// `format` is a printf format with at most one field.
std::string formatted(std::string_view format, const Value& value);

}  // namespace rmgr::compat::htcondor
