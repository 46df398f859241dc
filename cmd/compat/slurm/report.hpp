// The tables of sacct and sacctmgr.
#pragma once

#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

class Report {
public:
    struct Known {
        std::string_view name;
        int width = 0;  // A negative width aligns to the left.
    };

    // `format` looks like `JobID,State%20`. The options noheader, parsable, parsable2 and delimiter
    // apply.
    Report(std::string_view format, std::span<const Known> known, const Options& options);

    // Returns the chosen columns as indexes into `known`.
    [[nodiscard]] const std::vector<std::size_t>& chosen() const { return chosen_; }
    [[nodiscard]] std::string heading() const;
    [[nodiscard]] std::string line(const Words& cells) const;

private:
    std::vector<std::size_t> chosen_;
    Words titles_;
    std::vector<int> widths_;
    std::optional<std::string> delimiter_;
    bool ends_with_delimiter_;
    bool has_heading_;
};

}  // namespace rmgr::compat::slurm
