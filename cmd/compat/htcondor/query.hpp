// Parses the options that HTCondor's commands share, which select ads and choose their format.
#pragma once

#include "cmd/compat/common/options.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/htcondor/ads.hpp"

namespace rmgr::compat::htcondor {

DashSyntax syntax_for(std::string_view known);
// A -pool that is a path names an instance. Any other value means the current instance.
TargetInstance target_for(Arguments arguments, const GivenOptions& options);

class Query : public GivenOptions {
public:
    // `known` are the command's own options, written as in a DashSyntax.
    Query(const Arguments& arguments, std::string_view known);

    Words operands;
    [[nodiscard]] TargetInstance target() const { return target_for(own_, *this); }

    [[nodiscard]] bool has_constraint() const { return !constraints_.empty(); }
    [[nodiscard]] bool passes(const Ad& ad) const;
    // Prints in the format of -af, -format, -long or -json. Returns false if none of those was
    // given.
    [[nodiscard]] bool print(const std::vector<Ad>& ads) const;

private:
    struct Column {
        std::string label;
        Expression expression;
        std::optional<std::string> format;
    };
    [[nodiscard]] std::string automatic(const std::vector<Ad>& ads) const;
    [[nodiscard]] std::string whole(const Ad& ad) const;

    Arguments own_;
    std::vector<Expression> constraints_;
    std::vector<Column> columns_;
    std::optional<std::string> letters_;  // These are the letters after `-af:`.
};

// A job name is `12`, `12.3` or the name of a user.
struct JobName {
    explicit JobName(const std::string& word);

    std::optional<JobId> cluster;
    std::optional<std::int64_t> process;
    std::string user;

    // Returns false if there is no such job.
    bool narrow(Client& client, Selector& select) const;
};

// Prints the text as HTCondor's commands do, and returns the exit code 1.
int failure(std::string_view text);

}  // namespace rmgr::compat::htcondor
