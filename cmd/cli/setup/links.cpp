#include "cmd/cli/setup/links.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cmd/api/instance/paths.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/dialects.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "exec/process/self.hpp"

namespace rmgr::cli {
namespace {

void remove_links(const compat::Dialect& dialect, const std::string& folder) {
    for (const CommandEntry& command : all_commands()) {
        const std::string link = fmt::format("{}/{}", folder, command.name);
        if (command.group == dialect.group && same_file(link, "/proc/self/exe") &&
            ::unlink(link.c_str()) == 0)
            note("removed " + printable(link));
    }
}

}  // namespace

int set_up_links(const Arguments& arguments) {
    const std::span words = std::span{arguments.operands}.subspan(1);
    if (words.empty() || words.front().empty())
        throw Error{ErrorKind::usage, "no folder for the links was named",
                    "write it like 'rmgr setup links ~/.local/bin'"};
    std::vector<compat::Dialect> dialects;
    for (const std::string& name : words.subspan(1))
        dialects.push_back(compat::dialect_named(name));
    if (dialects.empty())
        dialects.assign(compat::all_dialects().begin(), compat::all_dialects().end());
    require_local_path("the folder", words.front());
    const std::string folder = absolute_path(words.front());
    if (arguments.has("undo")) {
        for (const compat::Dialect& dialect : dialects) remove_links(dialect, folder);
        return exit_done;
    }
    make_directories(folder, 0777);
    int code = exit_done;
    for (const compat::Dialect& dialect : dialects) {
        const compat::LinkReport links = make_links(dialect, folder, own_executable());
        if (!links.made.empty()) note("linked " + join(links.made, ", "));
        for (const std::string& path : links.taken) {
            note(printable(path) +
                 " is something else, and was left alone; remove it, or choose another folder");
            code = exit_refused;
        }
    }
    note(fmt::format("to use them: export PATH={}:\"$PATH\"", shell_word(folder)));
    return code;
}

}  // namespace rmgr::cli
