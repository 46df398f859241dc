#include "cmd/client/changes.hpp"

#include <fmt/core.h>

namespace rmgr {

message::Changed send_change(Client& client, const message::Change& request) {
    if (request.is_repeatable()) return client.call(request);
    if (const auto reply = client.await(client.send(request))) return reply->as<message::Changed>();
    throw Error{ErrorKind::unreachable,
                fmt::format("the broker went away, and may or may not have carried out the {}",
                            name_of(request.action)),
                "look in 'rmgr events' before you try again"};
}

}  // namespace rmgr
