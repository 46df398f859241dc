#include "cmd/cli/submit/job_flags.hpp"

#include "core/base/text.hpp"

namespace rmgr::cli {

std::vector<Option> job_options(Purpose purpose) {
    std::vector<Option> options;
    options.reserve(all_settings().size());
    for (const OptionSpec& setting : all_settings()) {
        if (purpose == Purpose::run && !setting.in_foreground) continue;
        if (purpose == Purpose::edit && setting.amends.empty()) continue;
        options.push_back(
            {setting.name, setting.letter, setting.value, setting.help, setting.offer});
        if (!setting.choices.empty()) options.back().choices = split(setting.choices, ' ');
    }
    return options;
}

Option shell_option() {
    return {"shell", 0, "LINE", "Run LINE with bash, in place of a command"};
}

}  // namespace rmgr::cli
