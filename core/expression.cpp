#include "core/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "core/text.hpp"
#include "core/units.hpp"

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

// One side may settle it, whatever the other is.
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
    if (sign == "%") return std::fmod(left, right);
    return sign == "min" ? std::min(left, right) : std::max(left, right);
}

Value operate(std::string_view sign, const Value& left, const Value& right) {
    if (sign == "&&" || sign == "||") return logic(sign == "||", truth_of(left), truth_of(right));
    if (sign == "in") return contains(right, left);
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
    std::vector<Value> values;
    values.reserve(term.operands.size());
    for (const std::size_t operand : term.operands)
        values.push_back(evaluate(terms_[operand], attributes));
    if (term.kind == Term::Kind::list) return values;
    if (values.size() == 1) return operate(term.word, values[0]);
    if (values.size() == 2) return operate(term.word, values[0], values[1]);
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

}  // namespace rmgr
