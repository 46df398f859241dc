#include "cmd/cli/resource/reservation_options.hpp"

#include <fmt/core.h>
#include <pwd.h>

#include "cmd/api/options/option_values.hpp"
#include "cmd/api/options/time_values.hpp"
#include "cmd/client/client.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

// The names are checked, because a typo would keep everyone off the reserved nodes.
std::vector<std::string> users_of(const Arguments& arguments) {
    std::vector<std::string> users;
    for (const std::string& list : arguments.values("user")) {
        for (const std::string_view name : split(list, ',')) {
            users.emplace_back(trim(name));
            // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
            if (::getpwnam(users.back().c_str()) != nullptr) continue;
            throw Error{ErrorKind::refused, fmt::format("there is no user {}", in_quotes(name)),
                        "give login names, with commas between them"};
        }
    }
    return users;
}

}  // namespace

message::Reserve reservation_of(const Arguments& arguments) {
    const auto length = arguments.value("time");
    const auto end = arguments.value("end");
    if (length.has_value() == end.has_value()) {
        throw Error{ErrorKind::usage, "a reservation needs either --time or --end",
                    "write it like 'rmgr resource reserve --begin 18:00 --time 2h'"};
    }
    const WallTime now = wall_time();
    message::Reserve request{.token = new_token(),
                             .nodes = arguments.operands,
                             .begin = parse_begin(arguments.value("begin").value_or("now"), now),
                             .users = users_of(arguments),
                             .reason = arguments.value("reason").value_or("")};
    request.end =
        end ? parse_begin(*end, request.begin)
            : request.begin + std::chrono::ceil<WallTime::duration>(parse_duration(*length));
    if (const auto cpus = arguments.value("cpus")) request.cpus = parse_count(*cpus, "CPUs");
    if (const auto gpus = arguments.value("gpus")) request.gpus = parse_count(*gpus, "GPUs");
    if (const auto memory = arguments.value("mem"))
        request.memory = std::max(parse_size(*memory), least_memory);
    return request;
}

}  // namespace rmgr::cli
