// Who is let in: the holder of the token, by a name of ours, and never from another site's page.
#pragma once

#include <string>
#include <vector>

#include "cmd/web/http/request.hpp"
#include "cmd/web/token.hpp"

namespace rmgr::web {

class Guard {
public:
    // `names` are those that this server goes by, besides localhost and IP addresses.
    Guard(TokenFile token, std::vector<std::string> names);

    // Both throw.
    void check_site(const HttpRequest& request) const;
    void check_token(const HttpRequest& request) const;

private:
    TokenFile token_;
    std::vector<std::string> names_;
};

}  // namespace rmgr::web
