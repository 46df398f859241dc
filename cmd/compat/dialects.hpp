// The systems whose scripts and commands rmgr takes.
#pragma once

#include <span>

#include "cmd/compat/start.hpp"
#include "cmd/compat/translation.hpp"

namespace rmgr::compat {

struct Dialect {
    std::string_view name;
    std::string_view group;     // its name in messages
    std::string_view telltale;  // the one that its jobs are most likely to call
    // The number of the first line that shows a script to be in it.
    std::optional<std::size_t> (*first_directive)(std::string_view text);
    // `command` is the script's path and its arguments.
    Translation (*translate)(Venue& venue, const Script& script, const Words& command);
    void (*start)(Start& start);
    cli::CommandGroup (*commands)();
};

std::span<const Dialect> all_dialects();
// Throws a usage error.
const Dialect& dialect_named(std::string_view name);

// A link in `folder` for each of its commands.
struct LinkReport {
    Words made;
    Words taken;  // by something else, and left alone
};
LinkReport make_links(const Dialect& dialect, const std::string& folder, const std::string& target);

}  // namespace rmgr::compat
