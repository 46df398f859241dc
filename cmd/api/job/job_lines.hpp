// Reads a job from a JSON object, as `submit --stream` and the public protocol give it.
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
    Arguments options;  // This holds all other keys.
};
// Throws an error that names the wrong key.
JobLine parse_job_line(std::string_view text);
JobLine job_line_of(JsonValue object);
// Reads keys that need not describe a whole job, such as defaults.
JobLine job_keys_of(JsonValue object);

}  // namespace rmgr
