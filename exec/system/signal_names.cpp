#include "exec/system/signal_names.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace rmgr {
namespace {

std::string without_prefix(std::string_view text) {
    const std::string name = lower_case(text);
    return name.starts_with("sig") ? name.substr(3) : name;
}

}  // namespace

std::optional<int> find_signal(std::string_view text) {
    const std::string wanted = without_prefix(text);
    const auto as_number = parse_integer(text);
    for (int number = 1; number < NSIG; ++number) {
        const char* name = ::sigabbrev_np(number);
        if (as_number == number || (name != nullptr && lower_case(name) == wanted)) return number;
    }
    return std::nullopt;
}

int parse_signal(std::string_view text) {
    if (const auto number = find_signal(text)) return *number;
    const auto meant = nearest(without_prefix(text), all_signal_names());
    throw Error{ErrorKind::usage, fmt::format("{} is not a signal", in_quotes(text)),
                meant
                    ? fmt::format("did you mean '{}'?", *meant)
                    : fmt::format("give a name such as USR1, or a number from 1 to {}", NSIG - 1)};
}

std::string signal_name(std::int64_t number) {
    const char* name = ::sigabbrev_np(static_cast<int>(number));
    return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

std::vector<std::string_view> all_signal_names() {
    std::vector<std::string_view> all;
    for (int number = 1; number < NSIG; ++number) {
        if (const char* name = ::sigabbrev_np(number)) all.emplace_back(name);
    }
    return all;
}

}  // namespace rmgr
