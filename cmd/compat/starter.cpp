#include "cmd/compat/starter.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/api/instance/paths.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/dialects.hpp"
#include "cmd/node/executor/script_runner.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/process/self.hpp"

namespace rmgr::compat {
namespace {

// We run the interpreter ourselves, because the folder may be mounted with noexec.
void unpack_script(JobStart& start) {
    const std::string text = take_script_text();
    // `edit` may have given the job another command.
    if (start.tag("script") != start.command.front()) return;
    const std::string& original = start.command.front();
    const std::string folder = start.own_file("script");
    make_directories(folder, 0700);
    start.script = fmt::format("{}/{}", folder, original.substr(original.rfind('/') + 1));
    write_new_file(*start.script, text, 0700);
    start.command.front() = *start.script;
    Words interpreter = interpreter_of(text);
    if (const auto given = start.tag("interpreter")) interpreter = {*given};
    start.command.insert(start.command.begin(), interpreter.begin(), interpreter.end());
}

// The job's own `srun` or `qsub` must be ours, however it was submitted.
void put_commands_on_path(JobStart& start, const Dialect& dialect) {
    const std::string path = start.get("PATH");
    for (const std::string_view folder : split(path, ':')) {
        const std::string program = fmt::format("{}/{}", folder, dialect.main_command);
        if (::access(program.c_str(), X_OK) != 0) continue;
        if (same_file(program, "/proc/self/exe")) return;
        break;
    }
    const std::string folder = start.own_file("bin");
    make_directories(folder, 0700);
    make_links(dialect, folder, own_executable());
    start.set("PATH",
              fmt::format("{}:{}", folder, path.empty() ? "/usr/local/bin:/usr/bin:/bin" : path));
}

}  // namespace

int starter_main(std::span<const std::string> arguments) {
    const auto briefing = variable(briefing_variable);
    if (!briefing || arguments.empty()) throw role_misused();
    JobStart start{
        from_json<Briefing>(*briefing), {arguments.begin(), arguments.end()}, own_environment()};
    std::erase_if(start.environment,
                  [](const std::string& entry) { return entry.starts_with(briefing_variable); });
    const Dialect& dialect = dialect_named(start.job.dialect);
    const mode_t mask = ::umask(077);
    make_directories(start.job.folder, 0700);
    unpack_script(start);
    put_commands_on_path(start, dialect);
    ::umask(mask);
    dialect.start(start);
    return start.exec();
}

}  // namespace rmgr::compat
