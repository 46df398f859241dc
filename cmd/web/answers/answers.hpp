// The kinds of answer that a route can have.
#pragma once

#include <memory>

#include "cmd/web/answers/backend.hpp"
#include "cmd/web/http/connection.hpp"
#include "cmd/web/routes.hpp"

namespace rmgr::web {

// The op's one result.
std::unique_ptr<Work> answer_with_result(Backend& backend, Connection& client, Call call);
// Server-sent events, for `events` and `resources`.
std::unique_ptr<Work> answer_with_stream(Backend& backend, Connection& client, Call call);
// What `rmgr logs` prints, no faster than the client takes it.
std::unique_ptr<Work> answer_with_log(Backend& backend, Connection& client, const Call& call);
std::unique_ptr<Work> answer_with_metrics(Backend& backend, Connection& client);

}  // namespace rmgr::web
