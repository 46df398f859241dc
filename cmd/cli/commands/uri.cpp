// The `uri` command.
#include <fmt/core.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"

namespace rmgr::cli {
namespace {

struct InstanceUri {
    std::string uri;

    static void fields(auto& self, auto& visit) { visit("uri", self.uri); }
};

int uri(const Arguments& arguments) {
    const Instance instance = chosen_instance(arguments);
    require_local_socket(instance);
    Client{instance}.call(message::Status{});
    const InstanceUri address{"unix:" + instance.socket};
    arguments.has("json") ? print_json(address) : print(address.uri + '\n');
    return exit_done;
}

}  // namespace

Command uri_command() {
    return {
        .description =
            "Prints the address of the broker's socket, as unix:PATH. It starts a personal broker "
            "if none is running. Programs connect to this socket and exchange lines of JSON, as "
            "docs/reference/protocol.md describes.",
        .options = {json_option()},
        .examples = {{"rmgr uri", "Find the broker, for a program of your own"},
                     {"rmgr --instance system uri",
                      "Print the socket of this machine's shared instance"}},
        .run = uri,
    };
}

}  // namespace rmgr::cli
