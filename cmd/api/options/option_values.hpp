// Parses the values of options. Each function throws a usage error that shows the right form.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/job/job.hpp"

namespace rmgr {

std::int64_t parse_number(std::string_view text, std::int64_t least, std::int64_t most);
std::int64_t parse_count(std::string_view text, std::string_view noun, std::int64_t least = 1);
bool parse_switch(std::string_view text);
std::string parse_variable(std::string_view text);

// Returns the index of `text` in `choices`. The error says that the text "is not" `what`.
std::size_t parse_choice(std::string_view text, std::string_view what,
                         std::span<const std::string_view> choices);

template <NamedEnum Enum>
Enum parse_name(std::string_view text, std::string_view what) {
    return static_cast<Enum>(parse_choice(text, what, names(Enum{})));
}

void set_memory(Request& request, std::string_view text);
void set_gpus(Request& request, std::string_view text);
void set_binding(Request& request, std::string_view text);
void set_warning(Request& request, std::string_view text);
void add_uses(Request& request, std::string_view text);
void add_dependencies(Rules& rules, Condition condition, std::string_view text);

}  // namespace rmgr
