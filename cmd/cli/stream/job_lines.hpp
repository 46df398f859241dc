// The input of --stream: a JSON object on each line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/cli/command.hpp"
#include "cmd/io/json_document.hpp"
#include "core/base/units.hpp"

namespace rmgr::cli {

constexpr std::size_t longest_line = 4 * mib;

// Splits standard input into lines as it arrives.
class LineReader {
public:
    // Reads once, and waits only if nothing has arrived.
    void fill();
    // The next line that has arrived whole and is not blank. One that is too long comes as soon as
    // that is known, and its rest is dropped. It is valid until the next `fill`.
    std::optional<std::string_view> next();

    [[nodiscard]] std::int64_t number() const { return number_; }
    [[nodiscard]] bool closed() const { return closed_; }

private:
    std::string buffer_;
    std::size_t taken_ = 0;
    std::size_t searched_ = 0;
    std::int64_t number_ = 0;
    bool dropping_ = false;
    bool closed_ = false;
};

struct JobLine {
    std::vector<std::string> command;
    bool shell = false;
    std::optional<std::string> name;
    Arguments options;  // the other keys
};
// Throws an error that names the key at fault.
JobLine parse_job_line(std::string_view text);
JobLine job_line_of(JsonValue object);
// The same, for keys that need not make a whole job.
JobLine job_keys_of(JsonValue object);

}  // namespace rmgr::cli
