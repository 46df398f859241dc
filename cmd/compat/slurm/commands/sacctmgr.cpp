// Implements the part of `sacctmgr` that lists accounts.
#include <algorithm>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/slurm/report.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr::compat::slurm {
namespace {

constexpr auto columns = std::to_array<Report::Known>({{"User", 10},
                                                       {"Account", 10},
                                                       {"DefaultAccount", 10},
                                                       {"Cluster", 10},
                                                       {"Partition", 10},
                                                       {"QOS", 20},
                                                       {"Name", 10}});

// Tools check their user's account against this list. If the config has no accounts, any name is
// valid, so the names that have been used are listed.
Words open_accounts(TargetInstance& target) {
    Words names;
    for (const message::AccountOffer& account : target.offer().accounts) {
        if (!account.open) continue;
        names.push_back(account.name);
        names.insert(names.end(), account.aliases.begin(), account.aliases.end());
    }
    if (!target.offer().accounts.empty()) return names;
    const message::List latest{.select = {.own = true}, .newest_first = true};
    for (const JobRecord& job : target.client().call(latest).jobs) {
        if (job.account && std::ranges::count(names, *job.account) == 0)
            names.push_back(*job.account);
    }
    return names;
}

int sacctmgr(const Arguments& arguments) {
    Options options{{.used = "n,noheader p,parsable P,parsable2",
                     .ignored = "s,associations i,immediate Q,quiet r,readonly v,verbose"}};
    const auto words = read_command_line(options, arguments.operands);
    if (!words) return exit_done;
    if (words->size() < 2 || (words->front() != "list" && words->front() != "show"))
        throw Error{ErrorKind::usage, "only 'list' and 'show' are supported",
                    "accounts and queues are set in the file that 'rmgr config path' prints"};
    const std::string kind = lower_case(words->at(1));
    const bool of_accounts =
        kind.starts_with("user") || kind.starts_with("acc") || kind.starts_with("assoc");
    if (!of_accounts && !kind.starts_with("cluster") && kind != "qos")
        throw Error{ErrorKind::usage, "cannot list " + in_quotes(kind),
                    "give user, account, association, cluster or qos"};
    std::string format = kind == "qos" ? "Name" : "Cluster";
    if (of_accounts) format = "User,Account";
    for (const std::string& word : *words) {
        if (lower_case(word).starts_with("format=")) format = word.substr(word.find('=') + 1);
    }
    const Report report{format, columns, options};
    TargetInstance target{arguments};
    const Words accounts = of_accounts ? open_accounts(target) : Words{""};
    std::string text = report.heading();
    for (const std::string& account : accounts) {
        const Words row{own_user_name(), account, accounts.front(), "rmgr", "", "normal", "normal"};
        Words cells(report.chosen().size());
        std::ranges::transform(report.chosen(), cells.begin(),
                               [&](std::size_t index) { return row.at(index); });
        text += report.line(cells);
    }
    cli::print(text);
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::slurm

rmgr::cli::Command rmgr::compat::sacctmgr_command() {
    return foreign_command("list user|account|association|cluster|qos [format=FIELD,...]",
                           "Lists the accounts that you may use, with their aliases, for tools "
                           "that check an account before they submit. It changes nothing.",
                           {"rmgr sacctmgr -n list user format=account%20", "Print your accounts"},
                           slurm::sacctmgr);
}
