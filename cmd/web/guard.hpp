// Access control. A request needs the token and one of our host names, and must not come from
// another site's page.
#pragma once

#include <string>
#include <vector>

#include "cmd/web/http/request.hpp"
#include "cmd/web/token.hpp"

namespace rmgr::web {

class Guard {
public:
    // `names` are the host names to accept besides localhost and IP addresses.
    Guard(TokenFile token, std::vector<std::string> names);

    // Both throw if the request is not allowed.
    void check_site(const HttpRequest& request) const;
    void check_token(const HttpRequest& request) const;

private:
    TokenFile token_;
    std::vector<std::string> names_;
};

}  // namespace rmgr::web
