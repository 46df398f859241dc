#include <fmt/core.h>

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

int create(const Arguments& arguments) {
    message::MakeToken request{random_hex(16), arguments.value("note").value_or(""),
                               arguments.value("user"), arguments.has("trusted")};
    if (const std::string lifetime = arguments.value("expires").value_or("1d");
        lower_case(lifetime) != "never")
        request.lifetime = parse_duration(lifetime);
    const message::TokenMade made = Client{chosen_instance(arguments)}.call(request);
    const Created created{made.token, JoinToken{made.public_key, request.secret}.text(),
                          made.address};
    print_receipt((arguments.has("json") ? to_json(created) : created.token) + '\n',
                  fmt::format("token {} was made", made.token.id));
    if (!made.address)
        note("the broker does not listen yet; first run 'rmgr config set pool.listen :7600'");
    note(fmt::format(
        "token {} lets machines join{}; on each, run:\n  echo {} | {} --join {} --token-file -",
        made.token.id, made.token.expires_at ? " until " + local_time(*made.token.expires_at) : "",
        created.token, made.shared && !made.token.user ? "sudo rmgr setup system" : "rmgr worker",
        shell_word(made.address.value_or(host_name() + ":7600"))));
    return exit_done;
}

std::string state_of(const Token& token) {
    if (token.revoked_at) return "revoked";
    if (!token.expires_at) return "open";
    return token.expires_at <= wall_time() ? "expired"
                                           : "open until " + local_time(*token.expires_at);
}

int list(const Arguments& arguments) {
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
    if (tokens.empty()) note("there are no tokens; 'rmgr token create' makes one");
    return exit_done;
}

int token(const Arguments& arguments) {
    const std::vector<std::string>& words = arguments.operands;
    const std::string verb = words.empty() ? "list" : words.front();
    if (verb == "create" && words.size() == 1) return create(arguments);
    for (const std::string_view option : name_list("expires", "trusted", "user", "note")) {
        if (arguments.has(option))
            throw Error{ErrorKind::usage, fmt::format("--{} is for 'rmgr token create'", option)};
    }
    if (verb == "list" && words.size() <= 1) return list(arguments);
    if (verb != "revoke" || words.size() != 2)
        throw Error{ErrorKind::usage, "token cannot do " + in_quotes(join(words, " ")),
                    "use create, list, or revoke with a token's id"};
    const std::int64_t id = parse_number(words.back(), 1, most_tasks);
    Client{chosen_instance(arguments)}.call(message::RevokeToken{id});
    note(fmt::format(
        "revoked token {}; its machines are cut off, and 'rmgr resource remove' forgets them", id));
    return exit_done;
}

}  // namespace

Command token_command() {
    return {
        .operands = "[create|list|revoke] [ID]",
        .description =
            "'token create' prints a token with which any number of machines can join, and on "
            "stderr the command to run on them. A machine that has joined stays when the token "
            "expires, and is cut off when it is revoked.\n\n"
            "A token is good for being a worker and no more. Only with --trusted can people also "
            "submit and look from its machines, which are then believed about who their users are. "
            "On a shared instance that takes root, as does a token for other users' jobs; anybody "
            "may make one for their own.",
        .options = {{"expires", 0, "DURATION",
                     "How long machines can join with it, or never (default: 1d)"},
                    {.name = "trusted", .help = "Its machines may vouch for their users"},
                    {"user", 0, "NAME", "Its machines get only this user's jobs"},
                    {"note", 0, "TEXT", "What it is for"},
                    json_option()},
        .examples = {{"rmgr token create > token", "Let another machine join"},
                     {"sudo rmgr token create --trusted --expires 1h",
                      "For a lab's machines, on which people log in"},
                     {"rmgr token revoke 2", "Cut off the machines that joined with it"}},
        .offer = Offer::choices,
        .choices = {"create", "list", "revoke"},
        .run = token,
    };
}

}  // namespace rmgr::cli
