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
    std::vector<std::string> paths;  // `-` is standard input
    bool is_table = false;
};

struct JobOptions {
    JobSpec spec;  // without its command, directory and rows
    std::optional<std::string> directory;
    std::vector<std::string> variables;  // NAME=VALUE; the last of a name counts
    std::optional<RowFiles> rows;
    std::optional<std::vector<std::string>> inherited;  // in place of our own environment
    std::size_t task_width = 0;  // of the numbers of --array, if they have leading zeros
    bool clean_environment = false;
    bool hold = false;

    // Takes the options that were given, over those taken before. Throws for a bad value.
    void apply(const Arguments& arguments);
};

enum class Form : std::uint8_t { flag, single, repeated };

struct OptionSpec {
    std::string_view name;
    char letter = 0;
    std::string_view value;
    std::string_view help;
    void (*set)(JobOptions&, std::string_view) = nullptr;
    std::string_view amends;  // the fields, with spaces between; none if `edit` cannot change it
    Form form = Form::single;
    bool in_foreground = true;
    Offer offer = Offer::nothing;
    std::string_view choices;  // with spaces between
};
std::span<const OptionSpec> all_settings();
const OptionSpec* find_setting(std::string_view name);

// Whether the option may not be replaced by a later one of the same script, since a job would lose
// some of its work.
bool adds_up_in_script(std::string_view name);
// Its value, if it is given. Throws if it is given with several.
std::optional<std::string> only_value(const Arguments& arguments, std::string_view name);

}  // namespace rmgr
