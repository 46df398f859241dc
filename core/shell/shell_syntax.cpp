#include "core/shell/shell_syntax.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <utility>

#include "core/base/names.hpp"

namespace rmgr {
namespace {

constexpr int deepest_nesting = 64;
constexpr std::string_view word_ends = " \t\n;&|()<>";
constexpr auto redirections = name_list("<<<", "&>>", "&>", ">>", ">|", ">&", "<&", "<>", "<", ">");

// NOLINTBEGIN(misc-no-recursion): quotes nest, to at most `deepest_nesting`.
class Scanner {
public:
    explicit Scanner(std::string_view line) : line_(line) {}

    ShellSyntax scan() && {
        commands(false);
        if (!understood_ || at_ > line_.size()) found_.pipelines.clear();
        return std::move(found_);
    }

private:
    struct Document {
        std::string delimiter;
        bool literal = false;
        bool indented = false;
    };

    // A list of commands: the whole line, or the inside of a compound command.
    struct List {
        std::string_view closer;  // such as `fi`
        Pipeline pipeline;        // without its current stage
        std::optional<PipelineStage> stage;
        bool takes_keyword = true;
        bool in_pattern = false;  // of a `case`
        std::optional<std::size_t> condition_start;
        std::optional<std::size_t> negation_start;
        std::optional<std::size_t> chain_start;  // of pipelines that `&&` and `||` join
        std::string_view function;               // which the current stage defines
    };
    using Lists = std::vector<List>;  // the innermost is last

    [[nodiscard]] bool done() const { return at_ >= line_.size(); }
    [[nodiscard]] std::string_view rest() const {
        return line_.substr(std::min(at_, line_.size()));
    }
    [[nodiscard]] std::size_t next(char wanted) const {
        return std::min(line_.find(wanted, at_), line_.size());
    }
    bool take(std::string_view text) {
        if (!rest().starts_with(text)) return false;
        at_ += text.size();
        return true;
    }
    [[nodiscard]] bool at_any(std::string_view characters) const {
        return !done() && characters.find(line_[at_]) != std::string_view::npos;
    }
    [[nodiscard]] bool at_word() const {
        return !done() &&
               (!at_any(word_ends) || rest().starts_with("<(") || rest().starts_with(">("));
    }
    void skip_blanks() {
        while (take(" ") || take("\t") || take("\\\n")) {
        }
    }

    void plain_character(Quoting quoting) {
        if (line_[at_] == '{') {
            found_.braces.push_back(
                {at_, quoting_unclear_ ? Quoting::unclear : enclosing_.value_or(quoting)});
        }
        ++at_;
    }
    void plain_text(std::size_t end, Quoting quoting) {
        for (const std::size_t start = at_; at_ < end;) {
            if (at_ > start && line_[at_ - 1] == '$') {
                ++at_;
            } else {
                plain_character(quoting);
            }
        }
    }
    // Lets `scan` see only as far as `end`.
    void up_to(std::size_t end, const auto& scan) {
        const std::string_view whole = std::exchange(line_, line_.substr(0, end));
        scan();
        line_ = whole;
        at_ = end;
    }

    // Scans one character, or one whole expansion, of text in which `$` is special.
    void expandable(Quoting quoting) {
        if (depth_ == deepest_nesting) {
            quoting_unclear_ = true;
            understood_ = false;
            plain_text(line_.size(), quoting);
            return;
        }
        ++depth_;
        note_parameter();
        if (take("\\")) {
            ++at_;
        } else if (take("$((")) {
            arithmetic();
        } else if (take("$(") || (quoting == Quoting::bare && (take("<(") || take(">(")))) {
            commands(true);
        } else if (take("${")) {
            parameter(quoting);
        } else if (take("`")) {
            backticks();
        } else if (take("$[")) {
            quoting_unclear_ = true;  // This is arithmetic in bash, and text in dash.
            understood_ &= next(']') < std::min(next('['), next('$'));
            plain_text(next(']'), quoting);
        } else if (!take("$$")) {
            plain_character(quoting);
        }
        --depth_;
    }

    void note_parameter() {
        if (!at_any("$")) return;
        const bool is_braced = rest().starts_with("${");
        const std::string_view text = rest().substr(is_braced ? 2 : 1);
        if (const std::string_view variable = leading_name(text); !variable.empty()) {
            std::string_view after = text.substr(variable.size(), 2);
            if (after.starts_with(':')) after.remove_prefix(1);
            if (!is_braced || after.find_first_of("-=+") != 0) found_.variables.push_back(variable);
        }
        const std::string_view name = text.substr(0, 1);
        found_.uses_name |= name == "0";
        found_.uses_arguments |= name.find_first_of("123456789@*") == 0;
    }

    void word_part() {
        if (take("$'")) {
            while (!done() && !take("'")) {
                if (take("\\") || (rest().starts_with("${") && take("$"))) {
                    ++at_;
                } else {
                    plain_character(Quoting::escape_quotes);
                }
            }
        } else if (take("'")) {
            plain_text(next('\''), Quoting::single_quotes);
            take("'");
        } else if (take("\"")) {
            while (!done() && !take("\"")) expandable(Quoting::double_quotes);
        } else {
            expandable(Quoting::bare);
        }
    }

    // A word includes the parentheses of `list=(a b)` and of a pattern such as `@(a|b)`.
    std::string_view word() {
        const std::size_t start = at_;
        while (at_word()) {
            const bool may_open = at_any("=?*+@") || (at_any("!") && !at_keyword_);
            at_keyword_ = false;
            word_part();
            if (!may_open || !take("(")) continue;
            for (int open = 1; open > 0 && !done();) {
                if (at_any("#") && std::isspace(static_cast<unsigned char>(line_[at_ - 1])) != 0)
                    at_ = next('\n');
                if (take("(")) {
                    ++open;
                } else if (take(")")) {
                    --open;
                } else if (!done()) {
                    word_part();
                }
            }
        }
        return line_.substr(start, at_ - start);
    }

    // Scans to the end of the text, or to the `)` that closes a substitution.
    void commands(bool substituted) {
        std::vector<Document> documents;
        Lists lists(1);
        for (skip_blanks(); !done(); skip_blanks()) {
            List& list = lists.back();
            const std::size_t start = at_;
            if (take("\n")) {
                if (list.stage) end_pipeline(list);  // A pipeline may go on after a `|`.
                for (const Document& document : std::exchange(documents, {})) body(document);
            } else if (take("#")) {
                at_ = next('\n');
            } else if (list.in_pattern) {
                pattern(lists);
            } else if (at_word()) {
                command_word(lists);
            } else if (redirection(documents)) {
                extend_stage(list, start, false);
            } else if (take("(")) {
                parenthesis(lists, start);
            } else if (!take(")")) {
                control_operator(list);
            } else if (substituted && lists.size() == 1) {
                substituted = false;
                break;
            } else {
                close(lists, ")");
            }
        }
        end_pipeline(lists.back());
        quoting_unclear_ |= !documents.empty();
        understood_ &= !substituted && lists.size() == 1 && documents.empty();
    }

    // What lies from `start` to here is part of the list's current stage.
    void extend_stage(List& list, std::size_t start, bool keyword_may_follow) const {
        if (!list.stage) list.stage = PipelineStage{.start = start};
        if (!list.chain_start) list.chain_start = start;
        list.stage->end = at_;
        list.takes_keyword = keyword_may_follow;
    }

    void end_stage(List& list) {
        list.takes_keyword = true;
        if (!list.stage) {
            understood_ &= list.pipeline.stages.empty();
            return;
        }
        list.stage->pipe_end = at_;
        if (!list.function.empty())
            found_.functions.push_back(
                {std::exchange(list.function, {}), {list.stage->start, at_}});
        if (!list.stage->words.empty()) found_.commands.push_back(list.stage->words);
        list.pipeline.stages.push_back(std::move(*list.stage));
        list.stage.reset();
    }

    void end_pipeline(List& list) {
        end_stage(list);
        list.chain_start.reset();
        end_condition(list.negation_start);
        Pipeline pipeline = std::exchange(list.pipeline, {});
        if (pipeline.stages.size() > 1 && !enclosing_ && !is_read_twice_)
            found_.pipelines.push_back(std::move(pipeline));
    }

    void end_condition(std::optional<std::size_t>& start) {
        if (start) found_.conditions.push_back({*start, at_});
        start.reset();
    }

    void open(Lists& lists, std::size_t start, std::string_view closer) const {
        extend_stage(lists.back(), start, true);
        lists.push_back({.closer = closer});
    }

    void close(Lists& lists, std::string_view closer) {
        if (lists.back().closer != closer) {
            understood_ = false;
            return;
        }
        end_pipeline(lists.back());
        lists.pop_back();
        extend_stage(lists.back(), at_, true);
    }

    void control_operator(List& list) {
        if (take(";;&") || take(";;") || take(";&")) {
            list.in_pattern = list.closer == "esac";
            understood_ &= list.in_pattern;
        } else if (!rest().starts_with("||") && (take("|&") || take("|"))) {
            understood_ &= list.stage.has_value();
            end_stage(list);
            return;
        } else if (const bool is_or = take("||"); is_or || take("&&")) {
            const auto chain_start = list.chain_start;
            if (is_or && chain_start) found_.before_or.push_back({*chain_start, at_});
            end_pipeline(list);
            list.chain_start = chain_start;
            return;
        } else if (!take(";")) {
            list.pipeline.in_background = take("&");
        }
        end_pipeline(list);
    }

    bool redirection(std::vector<Document>& documents) {
        if (!rest().starts_with("<<<") && take("<<")) {
            documents.push_back(document_start());
            return true;
        }
        const auto taken = [&](std::string_view text) { return take(text); };
        if (std::ranges::none_of(redirections, taken)) return false;
        skip_blanks();
        word();
        return true;
    }

    void parenthesis(Lists& lists, std::size_t start) {
        if (take("(")) {
            arithmetic();
        } else if (skip_blanks(); !take(")")) {  // `()` would define a function.
            understood_ &= lists.back().takes_keyword;
            open(lists, start, ")");
            return;
        }
        extend_stage(lists.back(), start, true);
        std::vector<std::string_view>& words = lists.back().stage->words;
        if (!words.empty()) lists.back().function = words.front();
        words.clear();
    }

    void pattern(Lists& lists) {
        const bool is_first = std::exchange(lists.back().takes_keyword, false);
        if (!at_word()) {
            if (at_any(")")) lists.back() = {.closer = "esac"};
            ++at_;
        } else if (word() == "esac" && is_first) {
            close(lists, "esac");
        }
    }

    void command_word(Lists& lists) {
        const std::size_t start = at_;
        List& list = lists.back();
        at_keyword_ = list.takes_keyword;
        const std::string_view text = word();
        if (list.takes_keyword && keyword(lists, text, start)) return;
        extend_stage(list, start, false);
        list.stage->words.push_back(text);
    }

    // Returns false if `text` is an ordinary word.
    bool keyword(Lists& lists, std::string_view text, std::size_t start) {
        const auto is = [&](auto... keywords) { return ((text == keywords) || ...); };
        List& list = lists.back();
        if (is("}", "fi", "done", "esac")) {
            close(lists, text);
        } else if (is("then", "elif", "else", "do")) {
            end_pipeline(list);
            end_condition(list.condition_start);
            if (is("elif")) list.condition_start = at_;
        } else if (is("{")) {
            open(lists, start, "}");
        } else if (is("if", "while", "until")) {
            open(lists, start, is("if") ? "fi" : "done");
            lists.back().condition_start = at_;
        } else if (is("for", "select")) {
            open(lists, start, "done");
            const bool has_variable = !found_.loop_variables.emplace_back(next_word()).empty();
            const bool has_list = has_variable && take_word("in");
            found_.uses_arguments |= has_variable && !has_list;
            while (has_list && !next_word().empty()) {
            }
        } else if (is("case")) {
            open(lists, start, "esac");
            next_word();
            while (take("\n") || take(" ") || take("\t")) {
            }
            understood_ &= take_word("in");
            lists.back().in_pattern = true;
        } else if (is("function", "[[")) {
            if (is("function")) list.function = next_word();
            if (is("[[")) condition();
            extend_stage(list, start, true);
        } else if (is("!", "time") && list.pipeline.stages.empty()) {
            if (is("time")) take_word("-p");
            if (is("!")) list.negation_start = at_;
        } else {
            understood_ &= !is("coproc");
            return false;
        }
        return true;
    }

    std::string_view next_word() {
        skip_blanks();
        return at_any("#") ? std::string_view{} : word();
    }

    bool take_word(std::string_view wanted) {
        skip_blanks();
        return rest().substr(0, rest().find_first_of(word_ends)) == wanted && take(wanted);
    }

    // Scans the rest of `[[ ... ]]`, in which `|` and parentheses belong to the expression.
    void condition() {
        while (!done()) {
            if (!at_word()) {
                ++at_;
            } else if (word() == "]]") {
                return;
            }
        }
        understood_ = false;
    }

    void parameter(Quoting quoting) {
        const auto outer = std::exchange(enclosing_, Quoting::parameter);
        while (!done() && !take("}")) {
            if (take("<") || take(">")) continue;
            quoting_unclear_ |= quoting != Quoting::bare && line_[at_] == '\'';
            word_part();
        }
        enclosing_ = outer;
    }

    void arithmetic() {
        const auto outer = std::exchange(enclosing_, enclosing_.value_or(Quoting::arithmetic));
        for (int open = 2; open > 0 && !done();) {
            if (line_[at_] == '(') ++open;
            if (line_[at_] == ')') --open;
            // Bash reads `((a) | b)` as commands.
            understood_ &= open != 1 || line_[at_] != ')' || rest().starts_with("))");
            expandable(Quoting::arithmetic);
        }
        enclosing_ = outer;
    }

    void backticks() {
        std::size_t end = at_;
        while (end < line_.size() && line_[end] != '`') end += line_[end] == '\\' ? 2 : 1;
        end = std::min(end, line_.size());
        // The text in backticks is read twice, and loses backslashes on the way.
        const bool has_backslash = next('\\') < end;
        quoting_unclear_ |= has_backslash;
        const bool outer = std::exchange(is_read_twice_, is_read_twice_ || has_backslash);
        up_to(end, [&] { commands(false); });
        is_read_twice_ = outer;
        take("`");
    }

    Document document_start() {
        Document document{.indented = take("-")};
        while (take(" ") || take("\t")) {
        }
        while (!done() && word_ends.find(line_[at_]) == std::string_view::npos) {
            const char character = line_[at_];
            plain_character(Quoting::literal_document);
            if (character == '\'' || character == '"') {
                const std::size_t end = next(character);
                document.delimiter += rest().substr(0, end - at_);
                document.literal = true;
                at_ = end + 1;
            } else if (character == '\\') {
                document.literal = true;
            } else {
                document.delimiter += character;
            }
        }
        return document;
    }

    void body(const Document& document) {
        const std::size_t start = at_;
        std::size_t end = line_.size();
        while (!done() && end == line_.size()) {
            const std::size_t line_start = at_;
            while (document.indented && take("\t")) {
            }
            if (rest().substr(0, next('\n') - at_) == document.delimiter) end = line_start;
            at_ = next('\n') + 1;
        }
        const std::size_t after = std::exchange(at_, start);
        up_to(end, [&] {
            if (document.literal) plain_text(end, Quoting::literal_document);
            const bool outer = std::exchange(is_read_twice_, true);
            while (!done()) expandable(Quoting::double_quotes);
            is_read_twice_ = outer;
        });
        // A continued line hides the delimiter from some shells.
        const bool is_hidden = !document.literal && line_.substr(0, end).ends_with("\\\n");
        quoting_unclear_ |= is_hidden;
        understood_ &= !is_hidden;
        at_ = std::min(after, line_.size());
    }

    std::string_view line_;
    std::size_t at_ = 0;
    int depth_ = 0;
    std::optional<Quoting> enclosing_;  // It holds for all that is nested in it.
    bool quoting_unclear_ = false;
    bool understood_ = true;      // The structure of the commands is certain.
    bool is_read_twice_ = false;  // The shell might change text that is added here.
    bool at_keyword_ = false;     // Here `!(` is not a pattern.
    ShellSyntax found_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::string_view leading_name(std::string_view text) {
    const auto is_in_name = [](unsigned char byte) {
        return std::isalnum(byte) != 0 || byte == '_';
    };
    if (text.substr(0, 1).find_first_of("0123456789") == 0) return {};
    return {text.begin(), std::ranges::find_if_not(text, is_in_name)};
}

std::span<const std::string_view> without_assignments(std::span<const std::string_view> words) {
    const auto assigns = [](std::string_view word) {
        const std::size_t length = leading_name(word).size();
        return length > 0 && word.find_first_of("=+[") == length &&
               word.find('=') != std::string_view::npos;
    };
    return {std::ranges::find_if_not(words, assigns), words.end()};
}

ShellSyntax scan_shell_line(std::string_view line) {
    return Scanner{line}.scan();
}

}  // namespace rmgr
