// The files that the build embeds in the executable.
#pragma once

#include <optional>
#include <string_view>

namespace rmgr::web {

struct File {
    std::string_view name;
    std::string_view type;
    std::string_view content;
};

// The empty name stands for index.html.
std::optional<File> dashboard_file(std::string_view name);
std::string_view openapi_document();

}  // namespace rmgr::web
