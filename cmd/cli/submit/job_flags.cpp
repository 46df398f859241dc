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

std::vector<Option> submit_options() {
    std::vector<Option> options = job_options();
    options.insert(
        options.end(),
        {shell_option(),
         {.name = "dialect",
          .value = "NAME",
          .help = "Read the script as slurm, gridengine, htcondor or rm (default: detect)",
          .offer = Offer::choices,
          .choices = {"slurm", "gridengine", "htcondor", "rm"}},
         {.name = "stream", .help = "Queue a job for each line of JSON on standard input"},
         {.name = "wait", .help = "Wait for the job to end; exit 1 unless it succeeds"},
         {.name = "dry-run", .help = "Check and describe the job without queueing it"},
         {.name = "json", .help = "Print the job as JSON, in place of its id"}});
    return options;
}

}  // namespace rmgr::cli
