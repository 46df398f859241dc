#include "core/base/location.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace rmgr {

bool is_remote_location(std::string_view text) {
    const std::string_view first = text.substr(0, text.find('/'));
    if (first.size() < text.size() && (first.ends_with(':') || first.ends_with(":~"))) return true;
    // No host name consists only of digits, so `run@12:30.log` is a file.
    const std::size_t at = first.find('@');
    const std::size_t colon = first.find(':', at);
    return colon != std::string_view::npos && first.find_first_not_of("0123456789", at + 1) < colon;
}

Error remote_location(std::string_view what, std::string_view text, std::string_view remedy) {
    return {ErrorKind::usage,
            fmt::format("{} {} is a URL or a remote path, which rmgr cannot use", what,
                        in_quotes(text)),
            fmt::format("{}, or put ./ before a local name that has a colon", remedy)};
}

void require_local_path(std::string_view what, std::string_view text, std::string_view remedy) {
    if (is_remote_location(text)) throw remote_location(what, text, remedy);
}

}  // namespace rmgr
