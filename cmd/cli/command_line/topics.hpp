// The help that concerns several commands. `rmgr help TOPIC` prints it, and rmgr(1) includes it.
#pragma once

#include <span>
#include <string_view>

namespace rmgr::cli {

struct HelpTopic {
    std::string_view name;
    std::string_view title;
    std::string_view text;  // in paragraphs, like a command's description
};

std::span<const HelpTopic> help_topics();

}  // namespace rmgr::cli
