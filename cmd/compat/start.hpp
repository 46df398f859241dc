// A foreign job's first moment on its node, before the starter becomes its program.
#pragma once

#include <span>

#include "cmd/compat/script.hpp"
#include "core/messages/briefing.hpp"

namespace rmgr::compat {

struct Start {
    Briefing job;
    Words command;
    Words environment;
    std::optional<std::string> script;  // the path of its copy

    [[nodiscard]] std::string get(std::string_view variable) const;
    [[nodiscard]] std::int64_t number(std::string_view variable) const;
    [[nodiscard]] std::optional<std::string> tag(std::string_view name) const;
    void set(std::string_view variable, std::string_view value);
    void set(std::string_view variable, std::int64_t value);
    // A file of the job's own folder. The name keeps it from being fetched.
    [[nodiscard]] std::string own_file(std::string_view name) const;

    // Searches the PATH of `environment`. If that fails it says why, and returns a shell's code.
    [[nodiscard]] int become() const;
};

int starter_main(std::span<const std::string> arguments);

}  // namespace rmgr::compat
