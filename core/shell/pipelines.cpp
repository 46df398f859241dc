// `a | b` becomes `{ a | b; case ... esac; }`. The added text only follows the user's commands, and
// needs no variable, function, trap or option. So `$?`, `set -e`, line numbers and exported
// functions work as before.
#include "core/shell/pipelines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include "core/base/names.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/shell/shell_syntax.hpp"

namespace rmgr {
namespace {

using Words = std::vector<std::string_view>;

// A SIGPIPE may come from a socket or another pipe. `read -t0` succeeds on the writing end of a
// pipe only if the reader has gone. The other case needs a status of its own: the signal's number.
constexpr std::string_view sigpipe_check =
    "; case $? in (141) read -t0 -u1 && exit 141; exit 13;; (*) exit $?;; esac; }";

bool is_among(std::string_view word, const auto& list) {
    return std::ranges::count(list, word) > 0;
}

bool handles_pipelines_itself(std::string_view line, const ShellSyntax& syntax) {
    return line.find("PIPESTATUS") != std::string_view::npos ||
           std::ranges::any_of(syntax.commands, [](const Words& words) {
               return is_among(words.front(), name_list("set", "shopt")) &&
                      is_among("pipefail", words);
           });
}

// These programs are not killed when their reader stops. They exit as they do after any error.
bool survives_sigpipe(const Words& words) {
    constexpr auto wrappers = name_list("env", "time", "timeout", "nice", "stdbuf", "exec", "uv",
                                        "poetry", "pixi", "conda", "mamba", "micromamba");
    bool is_wrapped = false;
    for (std::string_view word : words) {
        if (word.find('=') != std::string_view::npos) continue;
        if (word.ends_with('"') || word.ends_with('\'')) word.remove_suffix(1);
        word.remove_prefix(word.find_last_of("/\"'") + 1);
        const std::string_view name = word.substr(0, word.find_last_not_of("0123456789.") + 1);
        if (is_among(name,
                     name_list("python", "pypy", "node", "java", "Rscript", "xargs", "tar")) ||
            word.ends_with(".py") || word.ends_with(".js"))
            return true;
        is_wrapped = is_wrapped || is_among(word, wrappers);
        if (!is_wrapped) break;
    }
    return false;
}

// Inside braces, `jobs` and `trap` would not see the state of the shell. `echo` and `printf` write
// only to their pipe, so their SIGPIPE can have no other cause.
bool needs_sigpipe_check(const PipelineStage& stage) {
    return stage.words.empty() ||
           !is_among(stage.words.front(), name_list("jobs", "trap", "echo", "printf"));
}

bool names_grep(std::string_view word) {
    return word.ends_with("grep") || word == "rg";
}

// For these programs, exit code 1 is an answer: nothing matched, or the files differ.
bool answers_with_one(const Words& words) {
    constexpr auto wrappers =
        name_list("env", "time", "timeout", "nice", "stdbuf", "command", "exec", "git");
    for (const std::string_view word : words) {
        if (is_among(word, wrappers) || word.find_first_of("-0123456789") == 0 ||
            word.find('=') != std::string_view::npos)
            continue;
        const std::string_view name = word.substr(word.find_last_of("/\\") + 1);
        return names_grep(name) || is_among(name, name_list("diff", "cmp", "zdiff", "zcmp"));
    }
    return false;
}

bool is_quiet_grep(const Words& words) {
    bool is_grep = false;
    for (const std::string_view word : words) {
        if (is_grep && word == "--") break;
        const bool has_letters = word.starts_with('-') && !word.starts_with("--");
        // The rest of the word after `e` or `f` is a pattern or a file.
        if (is_grep && (word == "--quiet" || word == "--silent" ||
                        (has_letters && word.find('q') < word.find_first_of("ef"))))
            return true;
        is_grep = is_grep || names_grep(word);
    }
    return false;
}

// The output of a `grep` that is asked as a question goes to no file.
bool is_plain_grep(std::string_view line, const PipelineStage& stage) {
    const std::string_view text = line.substr(stage.start, stage.end - stage.start);
    const std::size_t redirection = text.find('>');
    return std::ranges::any_of(stage.words, names_grep) &&
           (redirection == std::string_view::npos ||
            trim(text.substr(redirection + 1)).starts_with("/dev/null"));
}

bool lies_in(const std::vector<LinePart>& parts, std::size_t offset) {
    return std::ranges::any_of(
        parts, [&](const LinePart& part) { return part.start <= offset && offset < part.end; });
}

// Adds the definitions of the functions that are called in these parts.
std::vector<LinePart> with_functions(std::vector<LinePart> parts, std::string_view line,
                                     const ShellSyntax& syntax) {
    for (const ShellFunction& function : syntax.functions | std::views::reverse) {
        const auto calls = [&](const Words& words) {
            const auto command = without_assignments(words);
            return !command.empty() && command.front() == function.name &&
                   lies_in(parts, static_cast<std::size_t>(words.front().data() - line.data()));
        };
        if (std::ranges::any_of(syntax.commands, calls)) parts.push_back(function.definition);
    }
    return parts;
}

// Returns shell code which reports that this stage exited with the code in `$1`.
std::string report_of(const PipelineStage& stage, std::size_t number) {
    const auto command = without_assignments(stage.words);
    std::string_view name = command.empty() ? "" : command.front();
    name.remove_prefix(name.rfind('/') + 1);
    // The name must mean nothing to bash.
    const bool is_shown =
        !name.empty() && name.find_first_of("\"'`$\\!\n") == std::string_view::npos;
    return fmt::format(
        "echo \"rmgr: a pipeline failed because its stage {}{} exited with code $1\" >&2 || :; ",
        number, is_shown ? fmt::format(" ({})", name) : "");
}

class Rewriter {
public:
    explicit Rewriter(std::string_view line) : line_(line) {}

    // An inner pipeline must be added before the one around it.
    void add(const Pipeline& pipeline, bool reports) {
        std::string failed = "0";  // an expression for the number of the last stage that failed
        std::string failures;      // a branch for each such number
        std::size_t index = 0;
        for (std::size_t number = 1; number < pipeline.stages.size(); ++number) {
            const PipelineStage& stage = pipeline.stages[number - 1];
            const std::string status = fmt::format("PIPESTATUS[{}]", index++);
            failures += fmt::format(R"sh((0,{}) (set -- "${{{}}}"; {}exit "$1");; )sh", number,
                                    status, reports ? report_of(stage, number) : "");
            if (survives_sigpipe(stage.words)) {
                // `cat` is killed in its place, which proves that output was refused. Python exits
                // with 1 or 120 then, tar with 2, and xargs with 125.
                added_[stage.pipe_end].closing += " command -p cat |";
                failed = fmt::format(
                    "{0}&&!(PIPESTATUS[{1}]&&({0}<=2||{0}==120||{0}==125||{0}==141))?{2}:{3}",
                    status, index++, number, failed);
                continue;
            }
            // `|&` redirects the stage's errors last, and would do it first outside braces.
            if (needs_sigpipe_check(stage) && line_[stage.pipe_end - 1] != '&')
                enclose(stage.start, stage.end, sigpipe_check);
            failed = fmt::format("{0}!=141&&{0}>{1}?{2}:{3}", status,
                                 answers_with_one(stage.words) ? 1 : 0, number, failed);
        }
        // Bash has already acted on a failure of the last stage; `&& :` avoids a second ERR trap.
        enclose(pipeline.stages.front().start, pipeline.stages.back().end,
                fmt::format("; case $?,$(({})) in (0,0) ;; {}(*) (exit $?) && :;; esac; }}", failed,
                            failures));
    }

    [[nodiscard]] std::string text() const {
        std::string text;
        std::size_t copied = 0;
        for (const auto& [offset, added] : added_) {
            text += line_.substr(copied, offset - copied);
            (text += added.closing) += added.opening;
            copied = offset;
        }
        return text += line_.substr(copied);
    }

private:
    struct Added {
        std::string closing;
        std::string opening;
    };

    void enclose(std::size_t start, std::size_t end, std::string_view ending) {
        added_[start].opening += " { ";
        added_[end].closing += ending;
        added_[end].closing += ' ';
    }

    std::string_view line_;
    std::map<std::size_t, Added> added_;  // by offset
};

}  // namespace

std::string with_pipeline_checks(std::string_view line) {
    if (line.find('|') == std::string_view::npos) return std::string{line};
    const ShellSyntax syntax = scan_shell_line(line);
    if (handles_pipelines_itself(line, syntax)) return std::string{line};
    // `kill $!` must reach the last stage, and not a shell around the pipeline.
    const bool kills = line.find("kill") != std::string_view::npos;
    const std::vector<LinePart> conditions = with_functions(syntax.conditions, line, syntax);
    const std::vector<LinePart> handled = with_functions(syntax.before_or, line, syntax);
    Rewriter rewriter{line};
    for (const Pipeline& pipeline : syntax.pipelines) {
        const std::size_t start = pipeline.stages.front().start;
        const PipelineStage& last = pipeline.stages.back();
        const bool is_handled = lies_in(handled, start);
        if (lies_in(conditions, start) || is_quiet_grep(last.words) ||
            (is_handled && is_plain_grep(line, last)))
            continue;
        // In `a | b && yes || no`, the `||` may not be meant for a failure at all.
        const bool reports = !is_handled || trim(line.substr(last.end)).starts_with("&&");
        if (!pipeline.in_background || !kills) rewriter.add(pipeline, reports);
    }
    std::string text = rewriter.text();
    // Linux limits one argument to this length.
    if (text.size() >= 128 * kib) return fmt::format("set -o pipefail; {}", line);
    return text;
}

}  // namespace rmgr
