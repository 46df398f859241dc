#include <fmt/core.h>
#include <unistd.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/io/network.hpp"
#include "cmd/web/server.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

int print_token(const Arguments& arguments) {
    for (const std::string_view option : name_list("listen", "host", "timeout")) {
        if (arguments.has(option))
            throw Error{ErrorKind::usage, fmt::format("--{} is not for 'rmgr web token'", option)};
    }
    const web::TokenFile token{chosen_instance(arguments)};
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
    if (arguments.has("renew")) throw Error{ErrorKind::usage, "--renew is for 'rmgr web token'"};
    const Address address = Address::parse(arguments.value("listen").value_or("127.0.0.1:7601"));
    const Duration timeout = timeout_in(arguments);
    std::vector<std::string> names = arguments.values("host");
    names.push_back(address.host);

    const Instance instance = chosen_instance(arguments);
    UniqueFd listener = listen_on(address);
    Client{instance}.call(message::Status{});
    const web::TokenFile token{instance};
    const std::string secret = token.obtain();

    Loop loop;
    web::Backend backend{loop, arguments.value("instance"), timeout};
    const web::Site site{backend, {token, std::move(names)}};
    const Address bound = local_address(listener.get());
    const web::Server server{loop, std::move(listener), site, timeout};
    const SignalWatcher interrupt{loop, SIGINT, [&] { loop.stop(); }};
    const SignalWatcher terminate{loop, SIGTERM, [&] { loop.stop(); }};
    announce(bound, secret);
    loop.run();
    return exit_done;
}

int run_web(const Arguments& arguments) {
    if (arguments.operands.empty()) return serve(arguments);
    const std::string words = join(arguments.operands, " ");
    if (words == "token") return print_token(arguments);
    throw Error{ErrorKind::usage, "web cannot do " + in_quotes(words),
                "use 'rmgr web' or 'rmgr web token'"};
}

}  // namespace

Command web_command() {
    return {
        .operands = "[token]",
        .description =
            "Serves a dashboard, a REST API, server-sent events and Prometheus metrics, until it "
            "is interrupted. It prints its address, and on a terminal a link that signs you in.\n\n"
            "It acts as you, so whoever has its token can run commands as you. 'web token' prints "
            "that, for the header 'Authorization: Bearer TOKEN'. The API describes itself at "
            "/v1/openapi.json.",
        .options = {{"listen", 0, "HOST:PORT",
                     "Where to listen; port 0 picks a free one (default: 127.0.0.1:7601)"},
                    {"host", 0, "NAME", "A further name that it goes by, as behind a proxy"},
                    {"timeout", 0, "DURATION",
                     "How long a client, the broker or a disk may stall (default: 30s)"},
                    {.name = "renew", .help = "With 'token': replace it, in running servers too"}},
        .examples = {{"rmgr web", "Watch the queue in a browser"},
                     {"rmgr web --listen 127.0.0.1:0", "On a machine where others run one too"},
                     {"rmgr web token --renew", "Shut out whoever has the old token"}},
        .offer = Offer::choices,
        .choices = {"token"},
        .run = run_web,
    };
}

}  // namespace rmgr::cli
