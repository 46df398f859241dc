// Options as text, whether they come from a command line, a directive or a JSON object.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

// This says what shell completion offers for a value.
enum class Offer : std::uint8_t {
    nothing,
    file,
    directory,
    program,  // After the program, the shell completes that program's own arguments.
    any_job,
    unfinished_job,
    job_name,
    config_key,
    help_topic,
    choices,
};

// This holds the given options under their long names, and the remaining words.
struct Arguments {
    std::map<std::string, std::vector<std::string>, std::less<>> options;
    std::vector<std::string> operands;
    std::optional<std::size_t> before_dashes;  // This counts the operands before `--`.

    [[nodiscard]] bool has(std::string_view name) const { return options.contains(name); }
    // If an option is given twice, the last one counts.
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const {
        const auto found = options.find(name);
        if (found == options.end() || found->second.empty()) return std::nullopt;
        return found->second.back();
    }
    [[nodiscard]] std::vector<std::string> values(std::string_view name) const {
        const auto found = options.find(name);
        return found == options.end() ? std::vector<std::string>{} : found->second;
    }
};

}  // namespace rmgr
