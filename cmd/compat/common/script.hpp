// Reads a job script of another system at submission.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/compat/common/text.hpp"
#include "core/base/error.hpp"
#include "core/launch/script.hpp"

namespace rmgr::compat {

struct Script {
    std::string name;  // Messages use this name.
    std::string text;

    // `-` means standard input. A byte order mark and Windows line endings are removed.
    static Script read(const std::string& path);
    static Script from(std::string name, std::string bytes);
    // Returns text such as `job.sh:3`.
    [[nodiscard]] std::string place(std::size_t line) const;
};

// Calls `action`, and puts `place` before the message of any Error, unless `place` is empty.
auto with_place(std::string_view place, const auto& action) {
    try {
        return action();
    } catch (const Error& error) {
        if (place.empty()) throw;
        throw Error{error.kind(), std::string{place} + ": " + error.what(), error.hint()};
    }
}

// Splits a line at blanks. Quotes group words, and an unquoted `#` ends the line.
Words split_directive(std::string_view line, bool with_backslashes);

}  // namespace rmgr::compat
