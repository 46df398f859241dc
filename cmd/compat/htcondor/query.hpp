// The command line that HTCondor's commands share: which ads, and in what form.
#pragma once

#include "cmd/compat/htcondor/ads.hpp"
#include "cmd/compat/options.hpp"
#include "cmd/compat/venue.hpp"

namespace rmgr::compat::htcondor {

// With these options.
DashSyntax syntax_for(std::string_view known);
// A -pool that is a path names an instance. Any other is this one.
Venue venue_for(Arguments arguments, const GivenOptions& options);

class Query : public GivenOptions {
public:
    // `known` are the command's own options, written as in a DashSyntax.
    Query(const Arguments& arguments, std::string_view known);

    Words operands;
    [[nodiscard]] Venue venue() const { return venue_for(own_, *this); }

    [[nodiscard]] bool has_constraint() const { return !constraints_.empty(); }
    [[nodiscard]] bool passes(const Ad& ad) const;
    // In the form that was asked for with -af, -format, -long or -json. False if none was.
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
    std::optional<std::string> letters_;  // set by -af
};

// `12`, `12.3`, or a user's name.
struct JobName {
    explicit JobName(const std::string& word);

    std::optional<JobId> cluster;
    std::optional<std::int64_t> process;
    std::string user;

    // False if there is no such job.
    bool narrow(Client& client, Selector& select) const;
};

// Exits with 1, having printed the text as HTCondor's commands do.
int failure(std::string_view text);

}  // namespace rmgr::compat::htcondor
