// Whether `rm WORDS` is meant for rmgr or for the system's rm. docs/reference/rm.md has the rules.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

struct Verdict {
    enum class Meaning : std::uint8_t { ours, unclear, deletion };
    Meaning meaning = Meaning::unclear;
    // Only when it is unclear:
    std::string doubt;
    std::vector<std::string> as_ours;  // the words after `rmgr`, if that is what was meant
};

// `alias_options` reach the system's rm ahead of the words that were `typed`.
Verdict judge_rm(const CommandTable& table, std::span<const std::string> alias_options,
                 std::span<const std::string> typed);

}  // namespace rmgr::cli
