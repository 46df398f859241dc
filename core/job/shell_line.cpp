#include "core/job/shell_line.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace rmgr {
namespace {

constexpr int deepest_nesting = 64;
constexpr std::string_view word_ends = " \t\n;&|()<>";

// NOLINTBEGIN(misc-no-recursion): quotes nest, to at most `deepest_nesting`.
class Scanner {
public:
    explicit Scanner(std::string_view line) : line_(line) {}

    std::vector<Brace> scan() && {
        commands(false);
        return std::move(braces_);
    }

private:
    struct Document {
        std::string delimiter;
        bool literal = false;
        bool indented = false;
    };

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

    void plain_character(Quoting quoting) {
        if (line_[at_] == '{') {
            braces_.push_back({at_, lost_ ? Quoting::unclear : enclosing_.value_or(quoting)});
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

    // One character, or one whole expansion, of text in which `$` is special.
    void expandable(Quoting quoting) {
        if (depth_ == deepest_nesting) {
            lost_ = true;
            plain_text(line_.size(), quoting);
            return;
        }
        ++depth_;
        if (take("\\")) {
            ++at_;
        } else if (take("$((")) {
            arithmetic();
        } else if (take("$(")) {
            commands(true);
        } else if (take("${")) {
            parameter(quoting);
        } else if (take("`")) {
            backticks();
        } else if (!take("$$")) {
            lost_ |= rest().starts_with("$[");  // arithmetic in bash, text in dash
            plain_character(quoting);
        }
        --depth_;
    }

    void word_part() {
        const bool has_escapes = take("$'");  // in some shells
        if (has_escapes || take("'")) {
            plain_text(next('\''), Quoting::single_quotes);
            lost_ |= has_escapes && line_[at_ - 1] == '\\';
            take("'");
        } else if (take("\"")) {
            while (!done() && !take("\"")) expandable(Quoting::double_quotes);
        } else {
            expandable(Quoting::bare);
        }
    }

    void commands(bool substituted) {
        std::vector<Document> documents;
        int parentheses = 0;
        while (!done()) {
            if (take("\\\n") || take("<<<")) continue;
            if (take("\n")) {
                for (const Document& document : std::exchange(documents, {})) body(document);
            } else if (take("#")) {
                at_ = next('\n');
            } else if (take("<<")) {
                documents.push_back(document_start());
            } else if (take("((")) {
                arithmetic();
            } else if (take("(")) {
                ++parentheses;
            } else if (take(")")) {
                if (--parentheses < 0 && substituted) break;
            } else if (word_ends.find(line_[at_]) != std::string_view::npos) {
                ++at_;
            } else {
                word(substituted);
            }
        }
        lost_ |= !documents.empty();
    }

    void word(bool substituted) {
        const std::size_t start = at_;
        while (!done() && word_ends.find(line_[at_]) == std::string_view::npos) word_part();
        // The `)` of a pattern looks like the end of the substitution.
        lost_ |= substituted && line_.substr(start, at_ - start) == "case" &&
                 rest().find("esac") != std::string_view::npos;
    }

    void parameter(Quoting quoting) {
        const auto outer = std::exchange(enclosing_, Quoting::parameter);
        while (!done() && !take("}")) {
            lost_ |= quoting != Quoting::bare && line_[at_] == '\'';
            word_part();
        }
        enclosing_ = outer;
    }

    void arithmetic() {
        const auto outer = std::exchange(enclosing_, enclosing_.value_or(Quoting::arithmetic));
        for (int open = 2; open > 0 && !done();) {
            if (line_[at_] == '(') ++open;
            if (line_[at_] == ')') --open;
            expandable(Quoting::arithmetic);
        }
        enclosing_ = outer;
    }

    void backticks() {
        const std::size_t end = next('`');
        // Their text is read twice, and loses backslashes on the way.
        lost_ |= next('\\') < end;
        up_to(end, [&] { commands(false); });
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
            while (!done()) expandable(Quoting::double_quotes);
        });
        // A continued line hides the delimiter from some shells.
        lost_ |= !document.literal && line_.substr(0, end).ends_with("\\\n");
        at_ = after;
    }

    std::string_view line_;
    std::size_t at_ = 0;
    int depth_ = 0;
    std::optional<Quoting> enclosing_;  // holds for all that is nested in it
    bool lost_ = false;
    std::vector<Brace> braces_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<Brace> find_braces(std::string_view line) {
    return Scanner{line}.scan();
}

}  // namespace rmgr
