#include "cmd/compat/start.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/api/instance/paths.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/dialects.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/executor/script_runner.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/transfer_list.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/self.hpp"

namespace rmgr::compat {
namespace {

// We run the interpreter ourselves, because the folder may be mounted with noexec.
void unpack_script(Start& start) {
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
void put_commands_on_path(Start& start, const Dialect& dialect) {
    const std::string path = start.get("PATH");
    for (const std::string_view folder : split(path, ':')) {
        const std::string program = fmt::format("{}/{}", folder, dialect.telltale);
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

std::string Start::get(std::string_view variable) const {
    return std::string{find_variable(environment, variable).value_or("")};
}

std::int64_t Start::number(std::string_view variable) const {
    return parse_integer(get(variable)).value_or(0);
}

std::optional<std::string> Start::tag(std::string_view name) const {
    const auto value = find_variable(job.tags, name);
    return value ? std::optional{std::string{*value}} : std::nullopt;
}

void Start::set(std::string_view variable, std::string_view value) {
    set_variable(environment, variable, value);
}

void Start::set(std::string_view variable, std::int64_t value) {
    set(variable, std::to_string(value));
}

std::string Start::own_file(std::string_view name) const {
    return fmt::format("{}/{}{}", job.folder, own_file_prefix, name);
}

int Start::become() const {
    std::vector<char*> variables = pointers_to(environment);
    char** const own = std::exchange(environ, variables.data());
    ::execvp(command.front().c_str(), pointers_to(command).data());
    const int code = errno;
    environ = own;
    note(system_failure("cannot run " + printable(command.front()), code).line());
    return code == ENOENT ? 127 : 126;
}

int starter_main(std::span<const std::string> arguments) {
    const auto briefing = variable(briefing_variable);
    if (!briefing || arguments.empty())
        throw Error{ErrorKind::usage, "this role is for rmgr's own use"};
    Start start{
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
    return start.become();
}

}  // namespace rmgr::compat
