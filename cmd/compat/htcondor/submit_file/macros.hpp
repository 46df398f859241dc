// The definitions of a submit file so far, and what `$(name)` and its like come to.
#pragma once

#include <functional>
#include <map>

#include "cmd/compat/script.hpp"
#include "core/base/expression.hpp"
#include "core/job/job.hpp"

namespace rmgr::compat::htcondor {

class Macros {
public:
    struct Definition {
        std::string key;  // as it was written, with `MY.` for `+`
        std::string text;
        std::string place;
        bool is_data = false;  // a value of `queue`, which is not expanded
        bool is_used = false;
    };
    using Table = std::map<std::string, Definition, std::less<>>;  // by key, in lower case

    // `cluster` is called only if the file uses that number.
    explicit Macros(std::function<JobId()> cluster) : cluster_(std::move(cluster)) {}

    void define(std::string_view key, std::string_view text, const std::string& place);
    void set_data(std::string_view key, std::string value);
    [[nodiscard]] const Table& all() const { return table_; }
    // Which then counts as used.
    const Definition* find(std::string_view key);

    std::string expand(std::string_view text);
    // Of an expression that is expanded already. A name stands for an attribute of the job.
    Value evaluate(std::string_view text);
    std::int64_t integer(std::string_view text);
    // Not set if the job has none of that name, which is in lower case.
    std::optional<Value> attribute(std::string_view name);

private:
    class Deeper;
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
// Where the bracket at `open` is closed, or npos.
std::size_t closing_bracket(std::string_view text, std::size_t open);

}  // namespace rmgr::compat::htcondor
