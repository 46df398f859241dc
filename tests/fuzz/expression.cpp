// Any text is either refused with an Error, or can be evaluated and explained in printable words.
#include "core/expression.hpp"

#include <cmath>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rmgr;
    const std::span raw{data, size};
    const Attributes attributes{{"arch", std::string{"x86_64"}},
                                {"memory", 1e10},
                                {"gpu_memory", 1e300},
                                {"features", std::vector<Value>{std::string{"avx2"}, 1.0}}};
    std::optional<Expression> expression;
    std::string shown;
    try {
        expression.emplace(std::string(raw.begin(), raw.end()));
    } catch (const Error& error) {
        shown = error.line();
    }
    if (expression) {
        shown = expression->evaluate(attributes).text();
        if (!expression->holds(attributes)) shown += expression->objection(attributes);
        if (!std::isfinite(expression->rank(attributes))) std::abort();
    }
    if (printable(shown) != shown) std::abort();
    return 0;
}
