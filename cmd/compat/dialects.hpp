// Lists the systems whose scripts and commands rmgr accepts. Each is called a dialect.
#pragma once

#include <span>

#include "cmd/compat/common/job_start.hpp"
#include "cmd/compat/common/translation.hpp"

namespace rmgr::compat {

struct Dialect {
    std::string_view name;
    std::string_view title;         // This is its name in messages.
    std::string_view main_command;  // Its jobs are most likely to call this command.
    // Returns the number of the first line that shows that a script is in this dialect.
    std::optional<std::size_t> (*first_directive)(std::string_view text);
    // `command` is the script's path and its arguments.
    Translation (*translate)(TargetInstance& target, const Script& script, const Words& command);
    void (*start)(JobStart& start);
    cli::CommandGroup (*commands)();
};

std::span<const Dialect> all_dialects();
// Throws a usage error for an unknown name.
const Dialect& dialect_named(std::string_view name);

// Reports on the links that were made for a dialect's commands.
struct LinkReport {
    Words made;
    Words taken;  // These names belong to other files, which were left alone.
};
LinkReport make_links(const Dialect& dialect, const std::string& folder, const std::string& target);

}  // namespace rmgr::compat
