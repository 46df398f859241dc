// The options that describe a job, whether they come as flags, directives or keys of a stream.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/options/arguments.hpp"
#include "core/job/job.hpp"

namespace rmgr {

struct RowFiles {
    std::vector<std::string> paths;  // The path `-` means standard input.
    bool is_table = false;
};

struct JobOptions {
    JobSpec spec;  // The command, the directory and the rows are not filled in yet.
    std::optional<std::string> directory;
    // Each is NAME=VALUE, and the last value of a name counts.
    std::vector<std::string> variables;
    std::optional<RowFiles> rows;
    // If set, this replaces the environment of this process.
    std::optional<std::vector<std::string>> inherited;
    // This is the width of the numbers of --array, if they have leading zeros.
    std::size_t task_width = 0;
    bool clean_environment = false;
    bool hold = false;

    // Applies the given options on top of the earlier ones. Throws for a bad value.
    void apply(const Arguments& arguments);
};

enum class Form : std::uint8_t { flag, single, repeated };

struct OptionSpec {
    std::string_view name;
    char letter = 0;
    std::string_view value;
    std::string_view help;
    void (*set)(JobOptions&, std::string_view) = nullptr;
    // These are the fields that `edit` changes for this option, separated by spaces. It is empty if
    // `edit` does not take the option.
    std::string_view amends;
    Form form = Form::single;
    bool in_foreground = true;
    Offer offer = Offer::nothing;
    std::string_view choices;  // These are separated by spaces.
};
std::span<const OptionSpec> all_settings();
const OptionSpec* find_setting(std::string_view name);

// Returns true if a later directive must not replace this option, because the job would lose some
// of its work.
bool adds_up_in_script(std::string_view name);
// Returns the option's value, if it has one. Throws if it was given different values.
std::optional<std::string> only_value(const Arguments& arguments, std::string_view name);

}  // namespace rmgr
