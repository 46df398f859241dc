// Whatever the launcher's parser accepts must be safe for root to act on.
#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <string_view>

#include "exec/launcher/protocol.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace rmgr::launcher;

void check_accepted(const Request& request, std::size_t descriptors) {
    require(std::ranges::count(request.cgroup, '\0') > 0);
    const std::string_view cgroup{request.cgroup.data()};
    require(!cgroup.empty() && cgroup.find_first_of("./") == std::string_view::npos);
    require(request.count <= request.numbers.size());
    if (request.verb == Verb::start) {
        require(descriptors == agent_descriptors && request.user.back() == '\0');
        return;
    }
    require(request.verb == Verb::signal && descriptors == 0 && request.signal < NSIG);
    for (const std::uint32_t pid : std::span{request.numbers}.first(request.count))
        require(static_cast<pid_t>(pid) > 1);
}

}  // namespace

void fuzz(const std::string& input) {
    const auto given = std::as_bytes(std::span{input});
    // Chance seldom hits the one valid length, so each input is also tried with zeros after it.
    std::array<std::byte, sizeof(Request)> padded{};
    std::ranges::copy(given.first(std::min(given.size(), padded.size())), padded.begin());
    for (std::size_t descriptors = 0; descriptors <= agent_descriptors; ++descriptors) {
        for (const auto bytes : {given, std::span<const std::byte>{padded}}) {
            if (const auto request = parse_request(bytes, descriptors))
                check_accepted(*request, descriptors);
        }
    }
}
