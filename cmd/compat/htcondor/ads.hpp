// An ad is a list of attributes, which is how HTCondor's commands see a job or a machine.
#pragma once

#include <map>
#include "cmd/compat/common/entries.hpp"
#include "cmd/compat/htcondor/job_details.hpp"
#include "core/base/expression.hpp"

namespace rmgr::compat::htcondor {

class Ad {
public:
    void set(std::string_view name, Value value);
    void set(std::string_view name, std::signed_integral auto number) {
        set(name, Value{static_cast<double>(number)});
    }
    // An expression that cannot be parsed becomes undefined.
    void set_expression(std::string_view name, std::string_view text);

    [[nodiscard]] Value evaluate(const Expression& expression) const {
        return expression.evaluate(values_);
    }
    [[nodiscard]] std::string text(std::string_view name) const;
    [[nodiscard]] std::int64_t number(std::string_view name) const;
    // The attributes are sorted by name.
    [[nodiscard]] std::vector<std::pair<std::string, Value>> all() const;

private:
    Attributes values_;
    std::map<std::string, std::string> spellings_;
};

// Parses an expression in which `MY.` and `TARGET.` both refer to the ad itself.
Expression expression_of(std::string_view text);

enum class Status : std::uint8_t {
    idle = 1,
    running = 2,
    removed = 3,
    completed = 4,
    held = 5,
    suspended = 7
};
Status status_of(const Entry& entry);
std::int64_t process_of(const Entry& entry);
JobDetails details_of(const Entry& entry);
struct Hold {
    std::int64_t code = 0;
    std::string reason;
};
Hold hold_of(const JobRecord& job);
Ad ad_of(const Entry& entry);

}  // namespace rmgr::compat::htcondor
