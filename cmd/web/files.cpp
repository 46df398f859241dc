#include "cmd/web/files.hpp"

#include <array>

#include "embedded/api_js.hpp"
#include "embedded/app_js.hpp"
#include "embedded/dom_js.hpp"
#include "embedded/format_js.hpp"
#include "embedded/icon_svg.hpp"
#include "embedded/index_html.hpp"
#include "embedded/job_js.hpp"
#include "embedded/jobs_js.hpp"
#include "embedded/live_js.hpp"
#include "embedded/log_js.hpp"
#include "embedded/nodes_js.hpp"
#include "embedded/openapi_json.hpp"
#include "embedded/style_css.hpp"
#include "embedded/summary_js.hpp"
#include "embedded/timeline_js.hpp"
#include "embedded/usage_js.hpp"
#include "embedded/views_css.hpp"

namespace rmgr::web {

std::optional<File> dashboard_file(std::string_view name) {
    constexpr std::string_view script = "text/javascript; charset=utf-8";
    constexpr std::string_view sheet = "text/css; charset=utf-8";
    static constexpr auto files = std::to_array<File>({
        {"", "text/html; charset=utf-8", embedded::index_html},
        {"icon.svg", "image/svg+xml", embedded::icon_svg},
        {"style.css", sheet, embedded::style_css},
        {"views.css", sheet, embedded::views_css},
        {"api.js", script, embedded::api_js},
        {"app.js", script, embedded::app_js},
        {"dom.js", script, embedded::dom_js},
        {"format.js", script, embedded::format_js},
        {"job.js", script, embedded::job_js},
        {"jobs.js", script, embedded::jobs_js},
        {"live.js", script, embedded::live_js},
        {"log.js", script, embedded::log_js},
        {"nodes.js", script, embedded::nodes_js},
        {"summary.js", script, embedded::summary_js},
        {"timeline.js", script, embedded::timeline_js},
        {"usage.js", script, embedded::usage_js},
    });
    for (const File& file : files) {
        if (file.name == name) return file;
    }
    return std::nullopt;
}

std::string_view openapi_document() {
    return embedded::openapi_json;
}

}  // namespace rmgr::web
