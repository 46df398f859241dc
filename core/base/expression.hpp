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

// The first alternative means `undefined`: an attribute is missing, or a result cannot be computed.
struct Value : std::variant<std::monostate, bool, double, std::string, std::vector<Value>> {
    using variant::variant;

    [[nodiscard]] std::string text() const;
};

// The keys are in lower case.
using Attributes = std::map<std::string, Value, std::less<>>;

class Expression {
public:
    // With `integers`, a division drops its remainder unless a number in it has a decimal point.
    enum class Numbers : std::uint8_t { reals, integers };

    // Throws a usage error that names the position of the mistake.
    explicit Expression(std::string_view text, Numbers numbers = Numbers::reals);

    [[nodiscard]] Value evaluate(const Attributes& attributes) const {
        return evaluate(terms_.back(), attributes);
    }
    [[nodiscard]] bool holds(const Attributes& attributes) const;
    // True counts as 1, and any value that is not a number counts as 0.
    [[nodiscard]] double rank(const Attributes& attributes) const;
    // Explains why the expression is false: it gives the first false clause and the values in it.
    [[nodiscard]] std::string objection(const Attributes& attributes) const;
    [[nodiscard]] std::vector<std::string> names() const;
    // Returns the parts that `&&` joins.
    [[nodiscard]] std::vector<std::string> clauses() const;
    // Returns the text with each name replaced by the result of `replace`.
    [[nodiscard]] std::string rewritten(
        const std::function<std::string(const std::string&)>& replace) const;

private:
    friend class ExpressionParser;

    struct Term {
        enum class Kind : std::uint8_t { literal, name, list, operation };

        Kind kind = Kind::literal;
        std::string word;  // This is the name, the operator or the function.
        Value value;
        std::vector<std::size_t> operands;
        std::size_t begin = 0;  // `begin` and `end` are offsets into the text.
        std::size_t end = 0;
        bool is_real = false;
    };

    [[nodiscard]] Value evaluate(const Term& term, const Attributes& attributes) const;

    std::string text_;
    std::vector<Term> terms_;  // Each term comes after its operands.
};

}  // namespace rmgr
