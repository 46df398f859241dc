// Holds the definitions of a submit file so far, and expands `$(name)` and the macro functions.
#pragma once

#include <functional>
#include <map>

#include "cmd/compat/common/script.hpp"
#include "core/base/expression.hpp"
#include "core/job/job.hpp"

namespace rmgr::compat::htcondor {

class Macros {
public:
    struct Definition {
        std::string key;  // It is as written, with `MY.` in place of `+`.
        std::string text;
        std::string place;
        bool is_data = false;  // A value from `queue` is not expanded.
        bool is_used = false;
    };
    using Table = std::map<std::string, Definition, std::less<>>;  // The keys are in lower case.

    // `cluster` is called only if the file uses that number.
    explicit Macros(std::function<JobId()> cluster) : cluster_(std::move(cluster)) {}

    void define(std::string_view key, std::string_view text, const std::string& place);
    void set_data(std::string_view key, std::string value);
    [[nodiscard]] const Table& all() const { return table_; }
    // This marks the definition as used.
    const Definition* find(std::string_view key);

    std::string expand(std::string_view text);
    // The text must be expanded already. A name in it refers to an attribute of the job.
    Value evaluate(std::string_view text);
    std::int64_t integer(std::string_view text);
    // `name` must be in lower case. Returns nothing if the job has no such attribute.
    std::optional<Value> attribute(std::string_view name);

private:
    class DepthGuard;
    std::optional<std::string> value_of(std::string_view name);
    std::optional<std::string> call(std::string_view function, const std::string& inside);
    std::string compute(std::string_view function, const std::string& inside);

    Table table_;
    std::function<JobId()> cluster_;
    int depth_ = 0;
    std::int64_t work_ = 0;
    std::int64_t value_limit_ = 0;
};

bool is_key(std::string_view word);
// Returns the position of the bracket that closes the one at `open`, or npos.
std::size_t closing_bracket(std::string_view text, std::size_t open);

}  // namespace rmgr::compat::htcondor
