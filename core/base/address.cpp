#include "core/base/address.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace rmgr {

Address Address::parse(std::string_view text) {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789-_.:";
    const std::size_t colon = text.rfind(':');
    std::string_view host = text.substr(0, colon);
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed) host = host.substr(1, host.size() - 2);
    const auto port =
        colon == std::string_view::npos ? std::nullopt : parse_integer(text.substr(colon + 1));
    if (!port || *port < 0 || *port > 65535 ||
        lower_case(host).find_first_not_of(letters) != std::string::npos ||
        (!bracketed && host.find(':') != std::string_view::npos)) {
        throw Error{ErrorKind::usage, fmt::format("{} is no address", in_quotes(text)),
                    "write HOST:PORT, such as head:7600 or [::1]:7600"};
    }
    return {std::string{host}, std::to_string(*port)};
}

std::string Address::text() const {
    return host.find(':') == std::string::npos ? host + ':' + port
                                               : fmt::format("[{}]:{}", host, port);
}

}  // namespace rmgr
