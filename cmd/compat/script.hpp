// A job script of another system, as it is read when it is submitted.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/compat/text.hpp"
#include "core/base/error.hpp"
#include "core/launch/script.hpp"

namespace rmgr::compat {

struct Script {
    std::string name;  // for messages
    std::string text;

    // `-` is standard input. A BOM and Windows line ends are taken off.
    static Script read(const std::string& path);
    static Script from(std::string name, std::string bytes);
    // `job.sh:3`.
    [[nodiscard]] std::string place(std::size_t line) const;
};

// Puts `place`, unless that is empty, before the message of any Error.
auto at(std::string_view place, const auto& action) {
    try {
        return action();
    } catch (const Error& error) {
        if (place.empty()) throw;
        throw Error{error.kind(), std::string{place} + ": " + error.what(), error.hint()};
    }
}

// At blanks. Quotes group, and an unquoted `#` ends the line.
Words split_directive(std::string_view line, bool with_backslashes);

}  // namespace rmgr::compat
