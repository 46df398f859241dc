// Decides whether `rm WORDS` is for rmgr or for the system's rm, by the rules in
// docs/reference/rm.md.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

struct RmDecision {
    enum class Meaning : std::uint8_t { ours, unclear, deletion };
    Meaning meaning = Meaning::unclear;
    // The next two members are set only for an unclear line.
    std::string reason;
    std::vector<std::string> as_ours;  // the words after `rmgr`, if that is what was meant
};

// The system's rm would get `alias_options` before the words that were `typed`.
RmDecision classify_rm_line(const CommandTable& table, std::span<const std::string> alias_options,
                            std::span<const std::string> typed);

}  // namespace rmgr::cli
