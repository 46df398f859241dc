// The command line that HTCondor's commands share: which ads, and in what form.
#pragma once

#include "cmd/compat/htcondor/ads.hpp"
#include "cmd/compat/venue.hpp"

namespace rmgr::compat::htcondor {

class Query {
public:
    // A command's own options, each with the fewest letters that stand for it. A final `=` takes a
    // value.
    using Known = std::initializer_list<std::pair<std::string_view, std::size_t>>;
    Query(const cli::Arguments& arguments, Known known);

    Words operands;
    [[nodiscard]] bool has(std::string_view name) const { return options_.contains(name); }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    // A -pool that is a path names an instance. Any other is this one.
    [[nodiscard]] Venue venue() const { return Venue{own_}; }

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

    cli::Arguments own_;
    std::map<std::string, std::string, std::less<>> options_;
    std::vector<Expression> constraints_;
    std::vector<Column> columns_;
    std::string letters_;  // of -af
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
