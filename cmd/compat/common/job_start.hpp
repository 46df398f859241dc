// Holds what a dialect prepares on the node, just before the starter executes the job's program.
#pragma once

#include <optional>

#include "cmd/compat/common/script.hpp"
#include "core/messages/briefing.hpp"

namespace rmgr::compat {

struct JobStart {
    Briefing job;
    Words command;
    Words environment;
    std::optional<std::string> script;  // This is the path of the script's copy.

    [[nodiscard]] std::string get(std::string_view variable) const;
    [[nodiscard]] std::int64_t number(std::string_view variable) const;
    [[nodiscard]] std::optional<std::string> tag(std::string_view name) const;
    void set(std::string_view variable, std::string_view value);
    void set(std::string_view variable, std::int64_t value);
    // Returns a path in the job's own folder. Its prefix keeps the file from being fetched.
    [[nodiscard]] std::string own_file(std::string_view name) const;

    // Executes the command from the PATH of `environment`. If that fails, it prints why and returns
    // a shell's exit code.
    [[nodiscard]] int exec() const;
};

}  // namespace rmgr::compat
