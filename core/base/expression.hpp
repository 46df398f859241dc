// The language of --require, --prefer and a machine's `accept` (see docs/reference/pools.md).
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rmgr {

constexpr std::size_t longest_expression = 4096;
constexpr int deepest_expression = 32;

// The first alternative is `undefined`: an attribute that is missing, or what cannot be worked out.
struct Value : std::variant<std::monostate, bool, double, std::string, std::vector<Value>> {
    using variant::variant;

    [[nodiscard]] std::string text() const;
};

// By their names in lower case.
using Attributes = std::map<std::string, Value, std::less<>>;

class Expression {
public:
    // With `integers`, a division drops its remainder unless a number in it has a decimal point.
    enum class Numbers : std::uint8_t { reals, integers };

    // Throws a usage error that says where.
    explicit Expression(std::string_view text, Numbers numbers = Numbers::reals);

    [[nodiscard]] Value evaluate(const Attributes& attributes) const {
        return evaluate(terms_.back(), attributes);
    }
    [[nodiscard]] bool holds(const Attributes& attributes) const;
    // True counts as 1, and all that is no number as 0.
    [[nodiscard]] double rank(const Attributes& attributes) const;
    // For one that does not hold: the first clause of its `&&` that is at fault, and what it saw.
    [[nodiscard]] std::string objection(const Attributes& attributes) const;
    [[nodiscard]] std::vector<std::string> names() const;
    // The parts that `&&` joins.
    [[nodiscard]] std::vector<std::string> clauses() const;
    // Its text, with what `replace` gives in place of each name.
    [[nodiscard]] std::string rewritten(
        const std::function<std::string(const std::string&)>& replace) const;

private:
    friend class ExpressionParser;

    struct Term {
        enum class Kind : std::uint8_t { literal, name, list, operation };

        Kind kind = Kind::literal;
        std::string word;  // the name, the operator or the function
        Value value;
        std::vector<std::size_t> operands;
        std::size_t begin = 0;  // in the text
        std::size_t end = 0;
        bool is_real = false;
    };

    [[nodiscard]] Value evaluate(const Term& term, const Attributes& attributes) const;

    std::string text_;
    std::vector<Term> terms_;  // each after its operands
};

}  // namespace rmgr
