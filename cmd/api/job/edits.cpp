#include "cmd/api/job/edits.hpp"

#include <algorithm>

#include "cmd/api/job/command.hpp"
#include "cmd/api/options/job_options.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

void add_fields(JobEdit& amendment, std::string_view fields) {
    for (const std::string_view field : split(fields, ' ')) {
        if (std::ranges::count(amendment.changed, field) == 0)
            amendment.changed.emplace_back(field);
    }
}

}  // namespace

JobEdit amendment_of(Arguments changes) {
    JobEdit amendment;
    std::vector<std::string> added;
    for (const char* limit : {"time", "cpu-time"}) {
        if (!changes.value(limit).value_or("").starts_with('+')) continue;
        added.push_back(changes.options[limit].back().erase(0, 1));
        amendment.relative.emplace_back(find_setting(limit)->amends);
    }
    JobOptions options;
    options.apply(changes);
    // This refuses `+none`. It follows `apply`, whose errors name the option.
    for (const std::string& text : added) parse_duration(text);
    amendment.values = std::move(options.spec);
    if (auto& limit = amendment.values.request.time_limit;
        limit == no_time_limit && std::ranges::count(amendment.relative, "time_limit_s") == 0)
        limit.reset();
    for (const auto& [name, values] : changes.options) {
        if (const OptionSpec* setting = find_setting(name)) add_fields(amendment, setting->amends);
    }
    if (changes.has("gpus") && amendment.values.request.gpus == 0)
        add_fields(amendment, "gpu_memory_bytes");
    if (changes.has("shell") || !changes.operands.empty()) {
        check_no_descriptor_in(changes.operands);
        amendment.values.command = command_of(changes);
        amendment.values.shell = changes.has("shell");
        add_fields(amendment, "command shell");
    }
    return amendment;
}

}  // namespace rmgr
