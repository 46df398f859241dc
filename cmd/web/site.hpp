// Dispatches requests. Anyone may fetch the dashboard's files, and the API needs the token.
#pragma once

#include <memory>

#include "cmd/web/answers/backend.hpp"
#include "cmd/web/guard.hpp"
#include "cmd/web/http/connection.hpp"
#include "cmd/web/routing/routes.hpp"

namespace rmgr::web {

class Site {
public:
    Site(Backend& backend, Guard guard);

    // Connection::Handlers describes these two.
    [[nodiscard]] bool admit(const HttpRequest& request) const;
    std::unique_ptr<Work> answer(const HttpRequest& request, Connection& client) const;

private:
    Backend* backend_;
    Guard guard_;
    Routes routes_;
    // A job inherits these values from the server, unless the request gives its own.
    JsonDocument inheritance_;
};

}  // namespace rmgr::web
