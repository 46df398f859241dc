// The `token` command.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"
#include "core/messages/tokens.hpp"

namespace rmgr::cli {
namespace {

struct Created {
    Token record;
    std::string token;
    std::optional<std::string> address;

    static void fields(auto& self, auto& visit) {
        Token::fields(self.record, visit);
        visit("token", self.token);
        visit("address", self.address);
    }
};

// The shell creates the file of `> token`, usually with a mode that lets everyone read it.
void make_output_private() {
    struct stat status{};
    if (::fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode) ||
        (status.st_mode & (S_IRGRP | S_IROTH)) == 0)
        return;
    if (::fchmod(STDOUT_FILENO, status.st_mode & S_IRWXU) != 0)
        note(
            "other users can read the token's file, and rmgr cannot change its mode; "
            "move the token to a private file");
}

int create_token(const Arguments& arguments) {
    message::MakeToken request{random_hex(16), arguments.value("note").value_or(""),
                               arguments.value("user"), arguments.has("trusted")};
    if (const std::string lifetime = arguments.value("expires").value_or("1d");
        lower_case(lifetime) != "never")
        request.lifetime = parse_duration(lifetime);
    const message::TokenMade made = Client{chosen_instance(arguments)}.call(request);
    const Created created{made.token, JoinToken{made.public_key, request.secret}.text(),
                          made.address};
    make_output_private();
    print_receipt((arguments.has("json") ? to_json(created) : created.token) + '\n',
                  fmt::format("token {} was made", made.token.id));
    if (!made.address)
        note(
            "the broker does not accept workers yet; first run 'rmgr config set pool.listen "
            ":7600'");
    const std::string command =
        fmt::format("{} --join {} --token-file",
                    made.shared && !made.token.user ? "sudo rmgr setup system" : "rmgr worker",
                    shell_word(made.address.value_or(host_name() + ":7600")));
    // The secret is repeated only on a screen that already shows it.
    const bool is_on_screen = ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0;
    note(fmt::format(
        "token {} lets machines join{}; on each, {}", made.token.id,
        made.token.expires_at ? " until " + local_time(*made.token.expires_at) : "",
        is_on_screen
            ? fmt::format("run:\n  echo {} | {} -", created.token, command)
            : fmt::format("save the token in a private FILE, and run:\n  {} FILE", command)));
    return exit_done;
}

std::string state_of(const Token& token) {
    if (token.revoked_at) return "revoked";
    if (!token.expires_at) return "open";
    return token.expires_at <= wall_time() ? "expired"
                                           : "open until " + local_time(*token.expires_at);
}

int list_tokens(const Arguments& arguments) {
    const std::vector<message::TokenUse> tokens =
        Client{chosen_instance(arguments)}.call(message::Tokens{}).tokens;
    if (arguments.has("json")) {
        print_json(tokens);
        return exit_done;
    }
    Table table{{{"ID", Column::Kind::number},
                 {"STATE"},
                 {"JOBS OF"},
                 {"TRUSTED"},
                 {"NODES", Column::Kind::prose},
                 {"NOTE", Column::Kind::prose}},
                Screen::of_stdout()};
    for (const auto& [token, nodes] : tokens) {
        table.add({{std::to_string(token.id)},
                   {state_of(token)},
                   {printable(token.user.value_or("all"))},
                   {token.trusted ? "yes" : "no"},
                   {printable(join(nodes, ", "))},
                   {printable(token.note)}});
    }
    print(table.render());
    if (tokens.empty()) note("there are no tokens; run 'rmgr token create' to get one");
    return exit_done;
}

int revoke_token(const Arguments& arguments) {
    const std::int64_t id = parse_number(arguments.operands.front(), 1, most_tasks);
    Client{chosen_instance(arguments)}.call(message::RevokeToken{id});
    note(
        fmt::format("revoked token {}; its machines are disconnected, and 'rmgr resource remove' "
                    "removes them from the pool",
                    id));
    return exit_done;
}

}  // namespace

Command token_command() {
    return {
        .description =
            "A token lets machines join this broker as workers. Any number of machines can use the "
            "same token. A machine that has joined stays when the token expires, and is "
            "disconnected when the token is revoked.\n\n"
            "Normally such a machine can only run jobs. With --trusted, people on it can also "
            "submit and list jobs, and the broker believes what the machine says about who they "
            "are. On a shared instance, only root can create a trusted token, or a token for other "
            "users' jobs. Anyone can create one for their own jobs.",
        .options = {json_option()},
        .subcommands =
            {{.name = "create",
              .description = "Print a new token, and on standard error the command that uses it",
              .options = {{"expires", 0, "DURATION",
                           "Let machines join for this long, or 'never' (default: 1d)"},
                          {.name = "trusted", .help = "Let users submit from these machines"},
                          {"user", 0, "NAME", "Give these machines only this user's jobs"},
                          {"note", 0, "TEXT", "Record what the token is for"}},
              .run = create_token},
             {.name = "list", .description = "List the tokens and their nodes", .run = list_tokens},
             {.name = "revoke",
              .operands = "ID",
              .description = "Make a token invalid, and disconnect its machines",
              .run = revoke_token}},
        .default_subcommand = "list",
        .examples = {{"rmgr token create > token", "Let another machine join"},
                     {"sudo rmgr token create --trusted --expires 1h",
                      "Add a lab's machines, on which people log in"},
                     {"rmgr token revoke 2", "Disconnect the machines that joined with token 2"}},
    };
}

}  // namespace rmgr::cli
