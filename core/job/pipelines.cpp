// `a | b` becomes `{ a | b; case ... esac; }`. The added text only follows the user's commands, and
// needs no variable, function, trap or option. So `$?`, `set -e`, line numbers and exported
// functions work as before.
#include "core/job/pipelines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "core/job/shell_line.hpp"
#include "core/names.hpp"
#include "core/units.hpp"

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
        if (is_among(name, name_list("python", "pypy", "node", "java", "Rscript", "xargs")) ||
            word.ends_with(".py") || word.ends_with(".js"))
            return true;
        is_wrapped = is_wrapped || is_among(word, wrappers);
        if (!is_wrapped) break;
    }
    return false;
}

// Inside braces, `jobs` and `trap` would not see the state of the shell. The others write nowhere
// else.
bool needs_sigpipe_check(const PipelineStage& stage) {
    return stage.words.empty() ||
           !is_among(stage.words.front(), name_list("jobs", "trap", "echo", "printf"));
}

class Rewriter {
public:
    explicit Rewriter(std::string_view line) : line_(line) {}

    // An inner pipeline must be added before the one around it.
    void add(const Pipeline& pipeline) {
        std::string failure = "0";  // an expression for the status of the last stage that failed
        std::size_t index = 0;
        for (const PipelineStage& stage :
             std::span{pipeline.stages}.first(pipeline.stages.size() - 1)) {
            const std::string status = fmt::format("PIPESTATUS[{}]", index++);
            if (survives_sigpipe(stage.words)) {
                // `cat` is killed in its place, which proves that output was refused. Python exits
                // with 1 or 120 then, and xargs with 125.
                added_[stage.pipe_end].closing += " command -p cat |";
                failure = fmt::format(
                    "{0}&&!(PIPESTATUS[{1}]&&({0}==1||{0}==120||{0}==125||{0}==141))?{0}:{2}",
                    status, index++, failure);
                continue;
            }
            // `|&` redirects the stage's errors last, and would do it first outside braces.
            if (needs_sigpipe_check(stage) && line_[stage.pipe_end - 1] != '&')
                enclose(stage.start, stage.end, sigpipe_check);
            failure = fmt::format("{0}%141?{0}:{1}", status, failure);
        }
        // Bash has already acted on a failure of the last stage; `&& :` avoids a second ERR trap.
        enclose(pipeline.stages.front().start, pipeline.stages.back().end,
                fmt::format("; case $?,$(({0})) in (0,0) ;; (0,*) (exit $(({0})));; "
                            "(*) (exit $?) && :;; esac; }}",
                            failure));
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
    Rewriter rewriter{line};
    for (const Pipeline& pipeline : syntax.pipelines) {
        if (!pipeline.in_background || !kills) rewriter.add(pipeline);
    }
    std::string text = rewriter.text();
    // Linux passes on no longer argument.
    if (text.size() >= 128 * kib) return fmt::format("set -o pipefail; {}", line);
    return text;
}

}  // namespace rmgr
