#include "cmd/compat/foreign_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

#include "cmd/api/instance/paths.hpp"
#include "cmd/api/job/command.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/rows/text_file.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/submit/directives.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/redirections.hpp"
#include "cmd/cli/submit/report.hpp"
#include "cmd/compat/common/foreign_error.hpp"
#include "cmd/compat/dialects.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat {
namespace {

// Another system's script need not be executable, so PATH is not searched for it.
std::optional<Script> text_at(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        std::cmp_greater(status.st_size, most_script_bytes))
        return std::nullopt;
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    std::array<char, 4> start{};
    if (::pread(file.get(), start.data(), start.size(), 0) < 0 || start[0] == '\x7f')
        return std::nullopt;
    std::string bytes = read_all(file.get()).value_or("");
    if (!starts_as_utf16(bytes) && bytes.find('\0') != std::string::npos) return std::nullopt;
    return Script::from(printable(path), std::move(bytes));
}

const Dialect* recognise(const Script& script, std::string_view word) {
    const Dialect& htcondor = dialect_named("htcondor");
    const Dialect* found = nullptr;
    for (const Dialect& dialect : all_dialects()) {
        const auto line = dialect.first_directive(script.text);
        if (!line) continue;
        if (found != nullptr) {
            throw Error{
                ErrorKind::usage,
                fmt::format("{}: the script has directives for both {} and {}", script.place(*line),
                            found->title, dialect.title),
                fmt::format("choose with --dialect {} or --dialect {}", found->name, dialect.name)};
        }
        found = &dialect;
    }
    // The extension is checked last, because Slurm's users also name scripts `.sub`.
    return found == nullptr && lower_case(word).ends_with(".sub") ? &htcondor : found;
}

}  // namespace

std::optional<int> submit_foreign_file(const Arguments& arguments) {
    const auto named = arguments.value("dialect");
    if (named == "rm" || (!named && (arguments.operands.empty() || arguments.has("shell"))))
        return std::nullopt;
    const Dialect* dialect = named ? &dialect_named(*named) : nullptr;
    if (arguments.operands.empty())
        throw Error{ErrorKind::usage, "--dialect needs a file",
                    "give a file, or - for standard input"};
    Words command = arguments.operands;
    if (const auto folder = arguments.value("cwd"); folder && command.front() != "-")
        command.front() = absolute_path(command.front(), *folder);
    const auto script =
        dialect != nullptr ? Script::read(command.front()) : text_at(command.front());
    if (script && dialect == nullptr) dialect = recognise(*script, command.front());
    if (dialect == nullptr) return std::nullopt;

    TargetInstance target{arguments};
    const Translate translate = [&] {
        try {
            return dialect->translate(target, *script, command);
        } catch (const ForeignError& foreign_error) {
            throw Error{ErrorKind::usage, foreign_error.what()};
        }
    };
    std::vector<Arguments> flags;  // The #RM lines come before the command line.
    const auto take = [&](const Arguments& line) {
        JobOptions{}.apply(line);  // This reports a bad value with its line.
        flags.push_back(line);
    };
    for (const std::string& warning :
         cli::read_directives(script->text, command.front(), cli::job_options(), take, false))
        note(warning);
    flags.push_back(arguments);

    check_no_descriptor_in(std::span{arguments.operands}.subspan(1));
    JobOptions options;
    for (const Arguments& each : flags) options.apply(each);
    if (const auto path = cli::redirected_input(options)) flags.back().options["input"] = {*path};
    if (arguments.has("dry-run")) return dry_run(target, translate(), arguments.has("json"), flags);
    const Accepted job = submit(target, translate, flags);
    return cli::report_submitted(target.client(), job.id, job.warnings, arguments);
}

}  // namespace rmgr::compat
