#include "cmd/web/guard.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

#include "cmd/io/network.hpp"
#include "cmd/web/http/response.hpp"
#include "core/base/text.hpp"

namespace rmgr::web {
namespace {

// DNS rebinding lets another site point its host name at us, but it cannot do so with an IP
// address.
bool is_ip_address(const std::string& host) {
    in6_addr address{};
    return ::inet_pton(AF_INET, host.c_str(), &address) == 1 ||
           ::inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

// The port is not checked, because a tunnel or a proxy changes it.
std::string name_in(const std::string& host) {
    const bool has_port = host.find(':') != std::string::npos && !host.ends_with(']');
    return Address::parse(has_port ? host : host + ":80").host;
}

}  // namespace

Guard::Guard(TokenFile token, std::vector<std::string> names)
    : token_(std::move(token)), names_(std::move(names)) {
    for (std::string& name : names_) name = lower_case(name);
    names_.emplace_back("localhost");
}

void Guard::check_site(const HttpRequest& request) const {
    const std::string host = lower_case(request.header("host").value_or(""));
    const std::string name = name_in(host);
    if (name.empty())
        throw Error{ErrorKind::protocol, "the request names no host", "send a Host header"};
    if (!is_ip_address(name) && std::ranges::count(names_, name) == 0) {
        throw HttpError{
            403,
            {ErrorKind::refused,
             fmt::format("this server does not accept the host name {}", in_quotes(name)),
             "use its address, or start it with 'rmgr web --host NAME'"}};
    }
    const auto origin = request.header("origin");
    if (!origin || origin == "http://" + host || origin == "https://" + host) return;
    throw HttpError{403,
                    {ErrorKind::refused,
                     fmt::format("a page of {} may not use this server", in_quotes(*origin)),
                     "a proxy must pass the Host header on unchanged"}};
}

void Guard::check_token(const HttpRequest& request) const {
    constexpr std::string_view scheme = "bearer ";
    const std::string given = request.header("authorization").value_or("");
    if (lower_case(given).starts_with(scheme) &&
        token_.accepts(trim(std::string_view{given}.substr(scheme.size()))))
        return;
    throw HttpError{
        401,
        {ErrorKind::refused, given.empty() ? "the request has no token" : "the token is wrong",
         "send 'Authorization: Bearer TOKEN', with what 'rmgr web token' prints"},
        {{"WWW-Authenticate", "Bearer"}}};
}

}  // namespace rmgr::web
