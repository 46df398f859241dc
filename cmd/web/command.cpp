#include "cmd/web/command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/io/network.hpp"
#include "cmd/web/server.hpp"
#include "core/base/text.hpp"

namespace rmgr::web {
namespace {

using cli::chosen_instance;
using cli::print;

int print_token(const Arguments& arguments) {
    const TokenFile token{chosen_instance(arguments)};
    if (arguments.has("renew")) token.renew();
    print(token.obtain() + '\n');
    return exit_done;
}

Duration timeout_in(const Arguments& arguments) {
    const Duration timeout = parse_duration(arguments.value("timeout").value_or("30s"));
    if (timeout >= std::chrono::milliseconds{100}) return timeout;
    throw Error{ErrorKind::usage, "--timeout is too short", "give at least 100ms"};
}

// Only a terminal is shown the token: anything else may be a log.
void announce(Address address, const std::string& token) {
    if (!address.host.starts_with("127.") && address.host != "::1") {
        note(
            "this address is open to the network, and without TLS the token can be read on its "
            "way; prefer an ssh tunnel, or a proxy that adds TLS");
    }
    if (address.host == "0.0.0.0" || address.host == "::") address.host = "127.0.0.1";
    const std::string url = fmt::format("http://{}/", address.text());
    print(url + '\n');
    note(::isatty(STDERR_FILENO) != 0 ? fmt::format("to sign in, open {}#token={}", url, token)
                                      : "'rmgr web token' prints the token");
}

int serve(const Arguments& arguments) {
    const Address address = Address::parse(arguments.value("listen").value_or("127.0.0.1:7601"));
    const Duration timeout = timeout_in(arguments);
    std::vector<std::string> names = arguments.values("host");
    names.push_back(address.host);

    const Instance instance = chosen_instance(arguments);
    UniqueFd listener = listen_on(address);
    Client{instance}.call(message::Status{});
    const TokenFile token{instance};
    const std::string secret = token.obtain();

    Loop loop;
    Backend backend{loop, arguments.value("instance"), timeout};
    const Site site{backend, {token, std::move(names)}};
    const Address bound = local_address(listener.get());
    const Server server{loop, std::move(listener), site, timeout};
    const SignalWatcher interrupt{loop, SIGINT, [&] { loop.stop(); }};
    const SignalWatcher terminate{loop, SIGTERM, [&] { loop.stop(); }};
    announce(bound, secret);
    loop.run();
    return exit_done;
}

}  // namespace

cli::Command web_command() {
    return {
        .description =
            "Serves a dashboard, a REST API, server-sent events and Prometheus metrics, until you "
            "interrupt it. It prints its address, and on a terminal also a link that signs you "
            "in.\n\n"
            "The server acts as you, so anyone who has its token can run commands as you. Programs "
            "send the token in the header 'Authorization: Bearer TOKEN'. The API is described at "
            "/v1/openapi.json.",
        .subcommands =
            {{.description = "Run the server",
              .options = {{"listen", 0, "HOST:PORT",
                           "Listen here; port 0 picks a free port (default: 127.0.0.1:7601)"},
                          {"host", 0, "NAME", "Also accept this host name, such as a proxy's"},
                          {"timeout", 0, "DURATION",
                           "Wait this long for a client, the broker or a disk (default: 30s)"}},
              .run = serve},
             {.name = "token",
              .description = "Print the token",
              .options = {{.name = "renew", .help = "Replace the token, also in running servers"}},
              .run = print_token}},
        .examples = {{"rmgr web", "Watch the queue in a browser"},
                     {"rmgr web --listen 127.0.0.1:0", "Use a free port, on a shared machine"},
                     {"rmgr web token --renew", "Make the old token invalid"}},
    };
}

}  // namespace rmgr::web
