#include "core/base/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include <charconv>
#include <numeric>
#include <ranges>
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace rmgr {
namespace {

std::optional<bool> truth_of(const Value& value) {
    const bool* truth = std::get_if<bool>(&value);
    return truth != nullptr ? std::optional{*truth} : std::nullopt;
}

std::optional<double> number_of(const Value& value) {
    if (const auto truth = truth_of(value)) return *truth ? 1 : 0;
    const double* number = std::get_if<double>(&value);
    return number != nullptr ? std::optional{*number} : std::nullopt;
}

std::partial_ordering order_of(const Value& left, const Value& right) {
    const auto* one = std::get_if<std::string>(&left);
    const auto* other = std::get_if<std::string>(&right);
    if (one != nullptr && other != nullptr) return lower_case(*one) <=> lower_case(*other);
    const auto first = number_of(left);
    const auto second = number_of(right);
    return first && second ? *first <=> *second : std::partial_ordering::unordered;
}

Value contains(const Value& whole, const Value& part) {
    if (const auto* list = std::get_if<std::vector<Value>>(&whole);
        list != nullptr && part.index() > 0)
        return std::ranges::any_of(
            *list, [&](const Value& item) { return std::is_eq(order_of(item, part)); });
    const auto* text = std::get_if<std::string>(&whole);
    const auto* piece = std::get_if<std::string>(&part);
    if (text == nullptr || piece == nullptr) return {};
    return lower_case(*text).find(lower_case(*piece)) != std::string::npos;
}

// Each piece between two `.*` is matched as early as possible, so no backtracking is needed.
bool matches(std::string_view pattern, std::string_view text) {
    const auto fits = [](char letter, char wanted) { return wanted == '.' || wanted == letter; };
    bool at_start = pattern.starts_with('^');
    const bool at_end = pattern.ends_with('$');
    pattern = pattern.substr(0, pattern.size() - (at_end ? 1 : 0)).substr(at_start ? 1 : 0);
    for (;; at_start = false) {
        const std::string_view piece = pattern.substr(0, pattern.find(".*"));
        const bool is_last = piece.size() == pattern.size();
        if (piece.size() > text.size()) return false;
        if (is_last && at_end && !at_start) text.remove_prefix(text.size() - piece.size());
        const auto* const found = std::ranges::search(text, piece, fits).begin();
        if ((found == text.end() && !piece.empty()) || (at_start && found != text.begin()))
            return false;
        text = {found + piece.size(), text.end()};
        if (is_last) return !at_end || text.empty();
        pattern.remove_prefix(piece.size() + 2);
    }
}

Value look_in_text(std::string_view function, const Value& sought, const Value& where) {
    const auto* part = std::get_if<std::string>(&sought);
    const auto* text = std::get_if<std::string>(&where);
    if (part == nullptr || text == nullptr) return {};
    if (function == "regexp")
        return std::ranges::any_of(split(*part, '|'),
                                   [&](std::string_view one) { return matches(one, *text); });
    return std::ranges::any_of(split(*text, ','), [&](std::string_view item) {
        return function == "stringlistmember" ? trim(item) == *part
                                              : lower_case(trim(item)) == lower_case(*part);
    });
}

Value joined(std::span<const Value> parts) {
    std::string text;
    for (const Value& part : parts) {
        const auto* word = std::get_if<std::string>(&part);
        if (part.index() == 0 || text.size() > longest_expression) return {};
        text += word != nullptr ? *word : part.text();
    }
    return text;
}

Value rounded(std::string_view function, const Value& operand) {
    auto number = number_of(operand);
    if (const auto* text = std::get_if<std::string>(&operand)) {
        if (double read = 0;
            std::from_chars(text->data(), text->data() + text->size(), read).ec == std::errc{} &&
            std::isfinite(read))
            number = read;
    }
    if (!number) return {};
    if (function == "floor") return std::floor(*number);
    if (function == "ceiling") return std::ceil(*number);
    if (function == "round") return std::nearbyint(*number);
    return function == "int" ? std::trunc(*number) : *number;
}

// One operand can decide the result, even if the other is undefined.
Value logic(bool decisive, std::optional<bool> left, std::optional<bool> right) {
    if (left == decisive || right == decisive) return decisive;
    return left.has_value() && right.has_value() ? Value{!decisive} : Value{};
}

Value compare(std::string_view sign, std::partial_ordering order) {
    if (order == std::partial_ordering::unordered) return {};
    if (sign == "!=") return std::is_neq(order);
    if (std::is_eq(order)) return sign.ends_with('=');
    return sign.starts_with(std::is_lt(order) ? '<' : '>');
}

double calculate(std::string_view sign, double left, double right) {
    if (sign == "+") return left + right;
    if (sign == "-") return left - right;
    if (sign == "*") return left * right;
    if (sign == "/") return left / right;
    if (sign == "div") return std::trunc(left / right);
    if (sign == "pow") return std::pow(left, right);
    if (sign == "quantize") return std::ceil(left / right) * right;
    if (sign == "%") return std::fmod(left, right);
    return sign == "min" ? std::min(left, right) : std::max(left, right);
}

Value operate(std::string_view sign, const Value& left, const Value& right) {
    if (sign == "&&" || sign == "||") return logic(sign == "||", truth_of(left), truth_of(right));
    if (sign == "=?=" || sign == "is") return left == right;
    if (sign == "=!=" || sign == "isnt") return left != right;
    if (sign == "regexp" || sign.starts_with("stringlist")) return look_in_text(sign, left, right);
    if (sign == "in" || sign == "member") return contains(right, left);
    if (sign == "contains") return contains(left, right);
    if (sign.find_first_of("<=>") != std::string_view::npos)
        return compare(sign, order_of(left, right));
    const auto one = number_of(left);
    const auto other = number_of(right);
    const double result = one && other ? calculate(sign, *one, *other) : NAN;
    return std::isfinite(result) ? Value{result} : Value{};
}

Value operate(std::string_view sign, const Value& operand) {
    if (sign == "defined") return operand.index() > 0;
    if (sign == "-") return operate("-", 0.0, operand);
    if (sign == "isundefined") return operand.index() == 0;
    if (sign == "string") return joined({&operand, 1});
    const auto* text = std::get_if<std::string>(&operand);
    const auto* list = std::get_if<std::vector<Value>>(&operand);
    if (sign == "tolower") return text != nullptr ? Value{lower_case(*text)} : Value{};
    if (sign == "size" && text != nullptr) return static_cast<double>(text->size());
    if (sign == "size") return list != nullptr ? Value{static_cast<double>(list->size())} : Value{};
    if (sign == "min" || sign == "max") {
        if (list == nullptr || list->empty()) return {};
        return std::accumulate(
            list->begin(), list->end(), list->front(),
            [&](const Value& one, const Value& other) { return operate(sign, one, other); });
    }
    if (sign != "!") return rounded(sign, operand);
    const auto truth = truth_of(operand);
    return truth.has_value() ? Value{!*truth} : Value{};
}

}  // namespace

std::string Value::text() const {
    if (const auto truth = truth_of(*this)) return *truth ? "true" : "false";
    if (const auto number = number_of(*this)) return fmt::format("{}", *number);
    if (const auto* word = std::get_if<std::string>(this)) return in_quotes(*word);
    const auto* list = std::get_if<std::vector<Value>>(this);
    if (list == nullptr) return "undefined";
    constexpr std::size_t most_shown = 8;
    if (list->size() > most_shown) return fmt::format("a list of {}", list->size());
    std::vector<std::string> items(list->size());
    std::ranges::transform(*list, items.begin(), &Value::text);
    return '[' + join(items, ", ") + ']';
}

Value Expression::evaluate(const Term& term, const Attributes& attributes) const {
    if (term.kind == Term::Kind::literal) return term.value;
    if (term.kind == Term::Kind::name) {
        const auto found = attributes.find(term.word);
        return found == attributes.end() ? Value{} : found->second;
    }
    const auto is_binary = [](const Term& one) {
        return one.kind == Term::Kind::operation && one.operands.size() == 2 &&
               one.word != "strcat";
    };
    // A chain such as `1+1+...` is as deep as it is long, so it is walked without recursion.
    if (is_binary(term)) {
        std::vector<const Term*> chain;
        const Term* left = &term;
        for (; is_binary(*left); left = &terms_[left->operands.front()]) chain.push_back(left);
        Value value = evaluate(*left, attributes);
        for (const Term* link : std::views::reverse(chain))
            value = operate(link->word, value, evaluate(terms_[link->operands.back()], attributes));
        return value;
    }
    std::vector<Value> values;
    values.reserve(term.operands.size());
    for (const std::size_t operand : term.operands)
        values.push_back(evaluate(terms_[operand], attributes));
    if (term.kind == Term::Kind::list) return values;
    if (term.word == "strcat") return joined(values);
    if (values.size() == 1) return operate(term.word, values[0]);

    const auto condition = truth_of(values[0]);
    return condition.has_value() ? values[*condition ? 1 : 2] : Value{};
}

bool Expression::holds(const Attributes& attributes) const {
    return truth_of(evaluate(attributes)).value_or(false);
}

double Expression::rank(const Attributes& attributes) const {
    return number_of(evaluate(attributes)).value_or(0);
}

std::string Expression::objection(const Attributes& attributes) const {
    const Term* clause = &terms_.back();
    while (clause->kind == Term::Kind::operation && clause->word == "&&") {
        const Term& left = terms_[clause->operands.front()];
        clause = truth_of(evaluate(left, attributes)).value_or(false)
                     ? &terms_[clause->operands.back()]
                     : &left;
    }
    std::vector<std::string> seen;
    for (const Term& term : terms_) {
        if (term.kind != Term::Kind::name || term.begin < clause->begin || term.end > clause->end)
            continue;
        const Value value = evaluate(term, attributes);
        const auto size = term.word.ends_with("memory") ? number_of(value) : std::nullopt;
        const bool is_size = size > 0 && size <= largest_size;
        std::string fact =
            fmt::format("{} is {}", term.word,
                        is_size ? format_size(static_cast<Bytes>(size.value_or(0))) : value.text());
        if (std::ranges::count(seen, fact) == 0) seen.push_back(std::move(fact));
    }
    const std::string text = printable(text_.substr(clause->begin, clause->end - clause->begin));
    return seen.empty() ? text : fmt::format("{} ({})", text, join(seen, ", "));
}

std::vector<std::string> Expression::names() const {
    std::vector<std::string> found;
    for (const Term& term : terms_) {
        if (term.kind == Term::Kind::name) found.push_back(term.word);
    }
    return found;
}

std::vector<std::string> Expression::clauses() const {
    std::vector<std::string> found;
    for (std::vector<const Term*> open{&terms_.back()}; !open.empty();) {
        const Term& term = *open.back();
        open.pop_back();
        if (term.kind == Term::Kind::operation && term.word == "&&") {
            open.insert(open.end(),
                        {&terms_[term.operands.back()], &terms_[term.operands.front()]});
        } else {
            found.push_back(text_.substr(term.begin, term.end - term.begin));
        }
    }
    return found;
}

// The parser adds names in the order in which they appear in the text.
std::string Expression::rewritten(
    const std::function<std::string(const std::string&)>& replace) const {
    std::string text;
    std::size_t copied = 0;
    for (const Term& term : terms_) {
        if (term.kind != Term::Kind::name) continue;
        text += text_.substr(copied, term.begin - copied);
        text += replace(term.word);
        copied = term.end;
    }
    return text + text_.substr(copied);
}

}  // namespace rmgr
