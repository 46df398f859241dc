// Reads the options of `qsub` from its command line, from `#$` lines and from files of defaults.
#pragma once

#include <span>

#include "cmd/compat/common/options.hpp"

namespace rmgr::compat::gridengine {

class Options : public GivenOptions {
public:
    // Returns the remaining words, from the first one that is not an option.
    Words read(std::span<const std::string> words, const std::string& place = {});
    // Returns the options of the files of defaults, followed by the script's and then by these.
    [[nodiscard]] Options after(const Script& script) const;

    // Reads an option whose value is `y` or `n`.
    [[nodiscard]] bool is_on(std::string_view name, bool otherwise = false) const;

private:
    void read_lines(const Script& script, std::string_view prefix);

    bool is_soft_ = false;
    int files_read_ = 0;
};

}  // namespace rmgr::compat::gridengine
