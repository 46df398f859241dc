// Whatever the launcher's parser accepts must be safe for root to act on.
#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "exec/launcher/protocol.hpp"

namespace {

using namespace rmgr::launcher;

void check(bool holds) {
    if (!holds) std::abort();
}

void check_accepted(const Request& request, std::size_t descriptors) {
    check(std::ranges::count(request.cgroup, '\0') > 0);
    const std::string_view cgroup{request.cgroup.data()};
    check(!cgroup.empty() && cgroup.find_first_of("./") == std::string_view::npos);
    check(request.count <= request.numbers.size());
    if (request.verb == Verb::start) {
        check(descriptors == agent_descriptors && request.user.back() == '\0');
        return;
    }
    check(request.verb == Verb::signal && descriptors == 0 && request.signal < NSIG);
    for (const std::uint32_t pid : std::span{request.numbers}.first(request.count))
        check(static_cast<pid_t>(pid) > 1);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const auto input = std::as_bytes(std::span{data, size});
    // Chance seldom hits the one valid length, so each input is also tried with zeros after it.
    std::array<std::byte, sizeof(Request)> padded{};
    std::ranges::copy(input.first(std::min(size, padded.size())), padded.begin());
    for (std::size_t descriptors = 0; descriptors <= agent_descriptors; ++descriptors) {
        for (const auto bytes : {input, std::span<const std::byte>{padded}}) {
            if (const auto request = parse_request(bytes, descriptors))
                check_accepted(*request, descriptors);
        }
    }
    return 0;
}
