#include "cmd/compat/links.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cmd/api/instance/paths.hpp"
#include "cmd/compat/dialects.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "exec/process/self.hpp"

namespace rmgr::compat {
namespace {

void remove_links(const Dialect& dialect, const std::string& folder) {
    for (const cli::CommandEntry& command : dialect.commands().commands) {
        const std::string link = fmt::format("{}/{}", folder, command.name);
        if (same_file(link, "/proc/self/exe") && ::unlink(link.c_str()) == 0)
            note("removed " + printable(link));
    }
}

int set_up_links(const Arguments& arguments) {
    const std::span words{arguments.operands};
    if (words.front().empty())
        throw Error{ErrorKind::usage, "the name of the folder is empty",
                    "write it like 'rmgr setup links ~/.local/bin'"};
    std::vector<Dialect> dialects;
    for (const std::string& name : words.subspan(1)) dialects.push_back(dialect_named(name));
    if (dialects.empty()) dialects.assign(all_dialects().begin(), all_dialects().end());
    require_local_path("the folder", words.front());
    const std::string folder = absolute_path(words.front());
    if (arguments.has("undo")) {
        for (const Dialect& dialect : dialects) remove_links(dialect, folder);
        return exit_done;
    }
    make_directories(folder, 0777);
    int code = exit_done;
    for (const Dialect& dialect : dialects) {
        const LinkReport links = make_links(dialect, folder, own_executable());
        if (!links.made.empty()) note("linked " + join(links.made, ", "));
        for (const std::string& path : links.taken) {
            note(printable(path) +
                 " already exists, and was not replaced; remove it, or choose another folder");
            code = exit_refused;
        }
    }
    note(fmt::format("to use them: export PATH={}:\"$PATH\"", shell_word(folder)));
    return code;
}

}  // namespace

cli::Command links_subcommand() {
    return {.name = "links",
            .operands = "DIR [SYSTEM...]",
            .description =
                "Make links to rmgr in DIR, named after the commands of each SYSTEM: "
                "slurm, gridengine or htcondor (default: all)",
            .options = {{.name = "undo", .help = "Remove the links"}},
            .offer = Offer::directory,
            .run = set_up_links};
}

}  // namespace rmgr::compat
