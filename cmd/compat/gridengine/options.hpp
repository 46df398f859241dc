// The options of `qsub`, from its command line, from `#$` lines and from files of defaults.
#pragma once

#include <span>

#include "cmd/compat/options.hpp"

namespace rmgr::compat::gridengine {

class Options : public GivenOptions {
public:
    // Returns the words from the first that is no option.
    Words read(std::span<const std::string> words, const std::string& place = {});
    // Those of the files of defaults, then of the script, and then these.
    [[nodiscard]] Options after(const Script& script) const;

    // For `y` and `n`.
    [[nodiscard]] bool is_on(std::string_view name, bool otherwise = false) const;

private:
    void read_lines(const Script& script, std::string_view prefix);

    bool is_soft_ = false;
    int files_read_ = 0;
};

}  // namespace rmgr::compat::gridengine
