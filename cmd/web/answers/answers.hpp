// The handlers that produce the response to a REST request.
#pragma once

#include <memory>

#include "cmd/web/answers/backend.hpp"
#include "cmd/web/http/connection.hpp"
#include "cmd/web/routing/routes.hpp"

namespace rmgr::web {

// Responds with the operation's only result.
std::unique_ptr<Work> answer_with_result(Backend& backend, Connection& client, Call call);
// Responds with server-sent events, for `events` and `resources`.
std::unique_ptr<Work> answer_with_stream(Backend& backend, Connection& client, Call call);
// Responds with the output of `rmgr logs`, no faster than the client reads it.
std::unique_ptr<Work> answer_with_log(Backend& backend, Connection& client, const Call& call);
std::unique_ptr<Work> answer_with_metrics(Backend& backend, Connection& client);

}  // namespace rmgr::web
