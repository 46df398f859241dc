// What is at each address: the dashboard's files for anybody, and the API for the token's holder.
#pragma once

#include <memory>

#include "cmd/web/answers/backend.hpp"
#include "cmd/web/guard.hpp"
#include "cmd/web/http/connection.hpp"
#include "cmd/web/routes.hpp"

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
    JsonDocument inheritance_;  // what a job gets of ours, unless the request says otherwise
};

}  // namespace rmgr::web
