#include "cmd/compat/dialects.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/api/instance/paths.hpp"
#include "cmd/compat/gridengine/commands/commands.hpp"
#include "cmd/compat/gridengine/dialect.hpp"
#include "cmd/compat/htcondor/commands/commands.hpp"
#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/dialect.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat {

std::span<const Dialect> all_dialects() {
    static constexpr std::array dialects{
        Dialect{slurm::dialect, "Slurm", "srun", slurm::first_directive, slurm::translate_script,
                slurm::start, slurm_commands},
        Dialect{gridengine::dialect, "Grid Engine", "qsub", gridengine::first_directive,
                gridengine::translate_script, gridengine::start, gridengine_commands},
        Dialect{htcondor::dialect, "HTCondor", "condor_submit", htcondor::first_directive,
                htcondor::translate_script, htcondor::start, htcondor_commands},
    };
    return dialects;
}

const Dialect& dialect_named(std::string_view name) {
    const auto found = std::ranges::find(all_dialects(), name, &Dialect::name);
    if (found != all_dialects().end()) return *found;
    throw Error{ErrorKind::usage, "there is no dialect " + in_quotes(name),
                "give slurm, gridengine or htcondor"};
}

LinkReport make_links(const Dialect& dialect, const std::string& folder,
                      const std::string& target) {
    LinkReport report;
    for (const cli::CommandEntry& command : dialect.commands().commands) {
        const std::string link = fmt::format("{}/{}", folder, command.name);
        if (::symlink(target.c_str(), link.c_str()) == 0) {
            report.made.emplace_back(command.name);
        } else if (errno != EEXIST) {
            const int code = errno;
            throw system_failure("cannot make the link " + printable(link), code);
        } else if (!same_file(link, target)) {
            report.taken.push_back(link);
        }
    }
    return report;
}

}  // namespace rmgr::compat
