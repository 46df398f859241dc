#include "core/control/launch/older_workers.hpp"

#include <fmt/core.h>

#include "core/launch/environment.hpp"
#include "core/shell/pipelines.hpp"

namespace rmgr::control {
namespace {

// In this shell code, `$0` is the script's name.
constexpr std::string_view require_same_file =
    R"sh([ "$(cat <&3)" = "$(cat -- "$0")" ] || { echo "rmgr: the script has changed since it )sh"
    R"sh(was submitted, and the rmgr on $RM_NODE is too old to run the copy; upgrade it" >&2; )sh"
    R"sh(exit 126; }; exec 3<&-; )sh";

// Returns shell code that moves the script's text from its variables to its descriptor. The text
// loses its last newline, because a here-string adds one.
std::string opening_line(const ScriptInvocation& script) {
    std::string text;
    std::string names;
    for (const std::string& entry : script.variables) {
        if (!is_script_variable(entry)) continue;
        text += fmt::format("${{{}}}", variable_name(entry));
        names += fmt::format(" {}", variable_name(entry));
    }
    text.insert(text.size() - 1, R"(%$'\n')");
    return fmt::format(R"(exec {}<<<"{}" || exit 126; unset{}; {}exec "$@")", script_descriptor,
                       text, names, script.needs_runner ? require_same_file : "");
}

}  // namespace

void adapt_to_older_worker(Launch& launch, const ScriptInvocation* script) {
    std::vector<std::string>& command = launch.command;
    if (launch.bash_line) command.at(2) = with_pipeline_checks(command.at(2));
    // The worker would keep no copy of an earlier attempt's log.
    if (launch.earlier.output || launch.earlier.error) launch.continues_log = true;
    if (script == nullptr) return;
    // With -p, bash reads no start-up file.
    command.insert(command.begin(), {"/bin/bash", "--norc", "-pc", opening_line(*script),
                                     script->needs_runner ? script->words.at(1) : "rmgr"});
}

}  // namespace rmgr::control
