#include "cmd/cli/rm/rules.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "cmd/cli/command_line/command_table.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

enum class PathKind : std::uint8_t { missing, directory, other };

// Like rm, this does not follow links: a dangling link exists, and a link is never a folder.
PathKind kind_of(const std::string& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0) return PathKind::missing;
    return S_ISDIR(status.st_mode) ? PathKind::directory : PathKind::other;
}

// Reads a command line as GNU rm does.
struct RmOptions {
    bool ignores_missing = false;
    bool takes_directories = false;
    std::optional<std::size_t> first_operand;
    std::size_t operand_count = 0;

    void read(std::span<const std::string> words) {
        // Even an empty value counts, but `variable` would report it as unset.
        const bool permutes = std::getenv("POSIXLY_CORRECT") == nullptr;  // NOLINT(*-mt-unsafe)
        bool options_ended = false;
        for (std::size_t index = 0; index < words.size(); ++index) {
            const std::string_view word = words[index];
            if (options_ended || word.size() < 2 || !word.starts_with('-')) {
                if (operand_count++ == 0) first_operand = index;
                options_ended = options_ended || !permutes;
            } else if (word == "--") {
                options_ended = true;
            } else if (word.starts_with("--")) {
                read_long(word.substr(2));
            } else {
                for (const char letter : word.substr(1)) read_letter(letter);
            }
        }
    }

    // Of -f, -i and -I, the last one counts.
    void read_letter(char letter) {
        if (letter == 'f') ignores_missing = true;
        if (letter == 'i' || letter == 'I') ignores_missing = false;
        if (letter == 'r' || letter == 'R' || letter == 'd') takes_directories = true;
    }

    // Names and values may be abbreviated. `--interactive=never`, `=no` and `=none` leave -f alone.
    void read_long(std::string_view option) {
        const std::string_view name = option.substr(0, option.find('='));
        const bool never = option.substr(name.size()).starts_with("=n");
        for (const std::string_view full : {"force", "interactive", "recursive", "dir"}) {
            if (!name.empty() && full.starts_with(name) && !never) read_letter(full.front());
        }
    }
};

bool is_command(const CommandTable& table, std::string_view word) {
    return std::ranges::count(command_words(table), word) > 0;
}

// This accepts more typos than a suggestion does, because a missed one would delete a file.
bool resembles_command(const CommandTable& table, std::string_view word) {
    // Names like `run.log` and `logs/old` are files, however they begin.
    if (word.find_first_of("./") != std::string_view::npos) return false;
    const std::size_t most_edits = std::min<std::size_t>(word.size() / 3 + 1, 3);
    return intended_command(table, word) ||
           std::ranges::any_of(command_words(table), [&](std::string_view name) {
               const std::size_t edits = edit_distance(lower_case(word), name);
               return edits <= most_edits && edits < word.size();
           });
}

// Counts the first words that give `--instance WHICH`. The parser is of no use here, because the
// rest of the line may have the options of the system's rm.
std::size_t instance_words(std::span<const std::string> words) {
    std::size_t count = 0;
    while (count < words.size()) {
        if (words[count].starts_with("--instance=")) {
            count += 1;
        } else if (words[count] == "--instance" && count + 1 < words.size()) {
            count += 2;
        } else {
            break;
        }
    }
    return count;
}

RmDecision unclear(const CommandTable& table, std::span<const std::string> words,
                   std::string_view reason) {
    RmDecision decision{.reason = in_quotes(words.front()) + std::string{reason},
                        .as_ours = {words.begin(), words.end()}};
    if (!is_command(table, words.front())) {
        decision.as_ours.front() = intended_command(table, words.front()).value_or(words.front());
    }
    return decision;
}

// An -f from an alias, or among what may be a job's arguments, does not show that rm was meant.
bool typed_force_first(std::span<const std::string> typed, std::size_t from_operand) {
    RmOptions options;
    options.read(typed.first(typed.size() - std::min(from_operand, typed.size())));
    return options.ignores_missing;
}

RmDecision classify_words(const CommandTable& table, std::span<const std::string> alias_options,
                          std::span<const std::string> typed) {
    if (!typed.empty() && is_command(table, typed.front())) {
        if (kind_of(typed.front()) == PathKind::missing) return {RmDecision::Meaning::ours};
        return unclear(table, typed, " is both an rmgr command and a path here");
    }

    std::vector<std::string> words{alias_options.begin(), alias_options.end()};
    words.insert(words.end(), typed.begin(), typed.end());
    RmOptions removal;
    removal.read(words);
    if (!removal.first_operand) return {RmDecision::Meaning::deletion};

    const auto from_operand = std::span{words}.subspan(*removal.first_operand);
    const PathKind kind = kind_of(from_operand.front());
    if (kind == PathKind::missing && is_command(table, from_operand.front())) {
        return unclear(table, from_operand, " is an rmgr command, but follows options of rm");
    }
    // rm would report a mistyped command as a missing file, and still delete the job's script.
    if (removal.operand_count > 1) {
        const bool forced =
            removal.ignores_missing && (typed_force_first(typed, from_operand.size()) ||
                                        !resembles_command(table, from_operand.front()));
        if (kind == PathKind::missing && !forced) {
            return unclear(table, from_operand, " is neither a path nor an rmgr command");
        }
        if (kind == PathKind::directory && !removal.takes_directories) {
            return unclear(table, from_operand, " is a directory, and there is no -r or -d");
        }
    }
    return {RmDecision::Meaning::deletion};
}

}  // namespace

RmDecision classify_rm_line(const CommandTable& table, std::span<const std::string> alias_options,
                            std::span<const std::string> typed) {
    // The system's rm has no --instance, and so deletes nothing on such a line.
    const auto instance = typed.first(instance_words(typed));
    RmDecision decision = classify_words(table, alias_options, typed.subspan(instance.size()));
    decision.as_ours.insert(decision.as_ours.begin(), instance.begin(), instance.end());
    return decision;
}

}  // namespace rmgr::cli
