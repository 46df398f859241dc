// Any text is either refused with an Error, or can be evaluated and explained in printable words.
#include "core/base/expression.hpp"

#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "tests/fuzz/fuzzing.hpp"

void fuzz(const std::string& input) {
    using namespace rmgr;
    const Attributes attributes{{"arch", std::string{"x86_64"}},
                                {"memory", 1e10},
                                {"gpu_memory", 1e300},
                                {"features", std::vector<Value>{std::string{"avx2"}, 1.0}}};
    std::optional<Expression> expression;
    std::string shown;
    try {
        expression.emplace(input);
    } catch (const Error& error) {
        shown = error.line();
    }
    if (expression) {
        shown = expression->evaluate(attributes).text();
        if (!expression->holds(attributes)) shown += expression->objection(attributes);
        require(std::isfinite(expression->rank(attributes)));
    }
    require(printable(shown) == shown);
}
