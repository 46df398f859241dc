// Parses the text of an expression into terms, by precedence climbing.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/error.hpp"
#include "core/base/expression.hpp"
#include "core/base/names.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace rmgr {
namespace {

constexpr std::string_view word_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

// Each operator has a precedence. If two start alike, the longer comes first so that it is found.
constexpr auto operators = std::to_array<std::pair<std::string_view, int>>({{"||", 1},
                                                                            {"&&", 2},
                                                                            {"==", 3},
                                                                            {"=?=", 3},
                                                                            {"=!=", 3},
                                                                            {"is", 3},
                                                                            {"isnt", 3},
                                                                            {"!=", 3},
                                                                            {"<=", 4},
                                                                            {">=", 4},
                                                                            {"<", 4},
                                                                            {">", 4},
                                                                            {"in", 4},
                                                                            {"+", 5},
                                                                            {"-", 5},
                                                                            {"*", 6},
                                                                            {"/", 6},
                                                                            {"%", 6}});
constexpr int unary_strength = 7;

constexpr auto functions =
    std::to_array<std::pair<std::string_view, std::size_t>>({{"defined", 1},
                                                             {"contains", 2},
                                                             {"min", 2},
                                                             {"max", 2},
                                                             {"floor", 1},
                                                             {"ceiling", 1},
                                                             {"round", 1},
                                                             {"int", 1},
                                                             {"real", 1},
                                                             {"string", 1},
                                                             {"isundefined", 1},
                                                             {"tolower", 1},
                                                             {"size", 1},
                                                             {"pow", 2},
                                                             {"quantize", 2},
                                                             {"member", 2},
                                                             {"regexp", 2},
                                                             {"stringlistmember", 2},
                                                             {"stringlistimember", 2},
                                                             {"ifthenelse", 3}});

// A size becomes bytes and a duration becomes seconds. Only the case distinguishes `10m` from
// `10M`.
double number_in(std::string_view word) {
    double number = 0;
    const auto [rest, failure] = std::from_chars(word.begin(), word.end(), number);
    if (failure == std::errc{} && rest == word.end()) return number;
    if (std::string_view{"smhdSHD"}.find(word.back()) == std::string_view::npos)
        return static_cast<double>(parse_size(word));
    return seconds_in(parse_duration(word));
}

}  // namespace

class ExpressionParser {
public:
    ExpressionParser(Expression& expression, Expression::Numbers numbers)
        : text_(expression.text_), terms_(&expression.terms_), numbers_(numbers) {}

    void parse() {
        choice();
        if (rest().empty()) return;
        if (rest().starts_with('=')) throw syntax_error("has a single =", "compare with ==");
        throw syntax_error("has unexpected text", "join its parts with && or ||");
    }

private:
    using Term = Expression::Term;

    [[nodiscard]] Error syntax_error(std::string_view problem, const char* remedy) {
        const std::string place = rest().empty() ? "its end" : in_quotes(rest());
        return {ErrorKind::usage, fmt::format("the expression {}, at {}", problem, place), remedy};
    }

    std::string_view rest() {
        at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
        return text_.substr(at_);
    }

    std::string_view next_word() {
        return rest().substr(0, rest().find_first_not_of(word_letters));
    }

    void skip(std::size_t count) { end_ = at_ += count; }

    bool take(std::string_view symbol) {
        if (!rest().starts_with(symbol)) return false;
        skip(symbol.size());
        return true;
    }

    void expect(std::string_view symbol) {
        if (!take(symbol))
            throw syntax_error(fmt::format("is missing a {}", symbol), "check its brackets");
    }

    std::size_t add(Term term, std::size_t begin) {
        term.begin = begin;
        term.end = end_;
        terms_->push_back(std::move(term));
        return terms_->size() - 1;
    }

    std::size_t add_operation(std::string_view word, std::vector<std::size_t> operands,
                              std::size_t begin) {
        const bool rounds =
            word == "floor" || word == "ceiling" || word == "round" || word == "int";
        const bool is_real =
            word == "real" || (!rounds && std::ranges::any_of(operands, [&](std::size_t term) {
                return terms_->at(term).is_real;
            }));
        if (word == "/" && !is_real && numbers_ == Expression::Numbers::integers) word = "div";
        return add({.kind = Term::Kind::operation,
                    .word = std::string{word},
                    .operands = std::move(operands),
                    .is_real = is_real},
                   begin);
    }

    std::size_t deeper(const auto& parse_part) {
        if (++depth_ > deepest_expression)
            throw syntax_error("is nested too deeply", "the limit is 32 levels");
        const std::size_t term = parse_part();
        --depth_;
        return term;
    }

    std::size_t choice() {
        return deeper([&] {
            const std::size_t begin = text_.size() - rest().size();
            const std::size_t condition = binary(1);
            if (!take("?")) return condition;
            const std::size_t then = choice();
            expect(":");
            return add_operation("?", {condition, then, choice()}, begin);
        });
    }

    std::size_t binary(int least) {
        const std::size_t begin = text_.size() - rest().size();
        for (std::size_t left = operand();;) {
            const auto* const found = std::ranges::find_if(operators, [&](const auto& entry) {
                return entry.first.starts_with('i') ? lower_case(next_word()) == entry.first
                                                    : rest().starts_with(entry.first);
            });
            if (found == operators.end() || found->second < least) return left;
            skip(found->first.size());
            left = add_operation(found->first, {left, binary(found->second + 1)}, begin);
        }
    }

    std::vector<std::size_t> items_until(std::string_view closing) {
        std::vector<std::size_t> items;
        if (take(closing)) return items;
        do {
            items.push_back(choice());
        } while (take(","));
        expect(closing);
        return items;
    }

    std::size_t operand() {
        const std::size_t begin = text_.size() - rest().size();
        for (const std::string_view sign : {"!", "-"}) {
            if (take(sign))
                return add_operation(sign, {deeper([&] { return binary(unary_strength); })}, begin);
        }
        if (take("(")) {
            const std::size_t inner = choice();
            expect(")");
            return inner;
        }
        if (take("[")) return add({.kind = Term::Kind::list, .operands = items_until("]")}, begin);
        if (take("{")) return add({.kind = Term::Kind::list, .operands = items_until("}")}, begin);
        if (rest().starts_with('"') || rest().starts_with('\''))
            return add({.value = quoted()}, begin);
        const std::string_view word = next_word();
        if (word.empty())
            throw syntax_error("is missing a value",
                               R"(write it like arch == "x86_64" && memory >= 16G)");
        skip(word.size());
        if (word.find_first_of("0123456789.") == 0)
            return add(
                {.value = number_in(word), .is_real = word.find('.') != std::string_view::npos},
                begin);
        return named(lower_case(word), begin);
    }

    std::size_t named(const std::string& name, std::size_t begin) {
        if (name == "true" || name == "false") return add({.value = name == "true"}, begin);
        if (name == "undefined") return add({}, begin);
        if (!take("(")) return add({Term::Kind::name, name}, begin);
        std::vector<std::size_t> arguments = items_until(")");
        if (name == "time" && arguments.empty())
            return add({Term::Kind::name, "currenttime"}, begin);
        if ((name == "min" || name == "max") && arguments.size() == 1)
            return add_operation(name, std::move(arguments), begin);
        if (name == "regexp" && arguments.size() == 2) check_pattern(arguments[0], begin);
        if (name != "strcat" &&
            std::ranges::count(
                functions, std::pair<std::string_view, std::size_t>{name, arguments.size()}) == 0) {
            at_ = begin;
            throw syntax_error(
                "calls an unknown function, or passes the wrong number of arguments",
                "there are defined(A), contains(A, B), min(A, B), max(A, B) and the others "
                "that docs/reference/pools.md lists");
        }
        return add_operation(name, std::move(arguments), begin);
    }

    // Only simple patterns are allowed, so that matching one cannot keep the broker busy.
    void check_pattern(std::size_t term, std::size_t begin) {
        const auto* pattern = std::get_if<std::string>(&terms_->at(term).value);
        if (pattern != nullptr && pattern->find_first_of("[(+?{\\") == std::string::npos &&
            std::ranges::adjacent_find(*pattern, [](char one, char next) {
                return next == '*' && one != '.';
            }) == pattern->end())
            return;
        at_ = begin;
        throw syntax_error("has a pattern that is not simple",
                           "use only text, ^, $, | and . or .* in it");
    }

    std::string quoted() {
        const char quote = text_[at_];
        std::string value;
        for (std::size_t next = at_ + 1; next < text_.size(); ++next) {
            if (text_[next] == quote) {
                skip(next + 1 - at_);
                return value;
            }
            if (text_[next] == '\\' && next + 1 < text_.size()) ++next;
            value += text_[next];
        }
        throw syntax_error("has a quote that is not closed", "close it");
    }

    std::string_view text_;
    std::vector<Term>* terms_;
    Expression::Numbers numbers_;
    std::size_t at_ = 0;
    std::size_t end_ = 0;  // This is where the last token ended.
    int depth_ = 0;
};

Expression::Expression(std::string_view text, Numbers numbers) : text_(text) {
    if (text.size() > longest_expression) {
        throw Error{ErrorKind::usage, fmt::format("the expression is {} bytes long", text.size()),
                    fmt::format("the limit is {}", longest_expression)};
    }
    ExpressionParser{*this, numbers}.parse();
}

}  // namespace rmgr
