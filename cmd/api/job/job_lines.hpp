// The input of --stream: a JSON object on each line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/options/arguments.hpp"
#include "cmd/io/json_document.hpp"
#include "core/base/units.hpp"

namespace rmgr {

constexpr std::size_t longest_line = 4 * mib;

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

}  // namespace rmgr
