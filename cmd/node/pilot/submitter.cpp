#include "cmd/node/pilot/submitter.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "cmd/client/client.hpp"
#include "cmd/client/nested.hpp"
#include "cmd/io/json.hpp"
#include "cmd/node/pilot/site_scripts.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "exec/process/command_output.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr Duration command_timeout = std::chrono::minutes{2};

// Sites pass this environment on to the pilot, which must not look like one of our jobs.
std::vector<std::string> users_environment() {
    std::vector<std::string> environment = own_environment();
    drop_own_variables(environment);
    std::erase_if(environment, [](const std::string& entry) {
        return entry.starts_with(submitter_run_variable);
    });
    const passwd* user = ::getpwuid(::geteuid());  // NOLINT(concurrency-mt-unsafe): one thread
    if (user != nullptr && !find_variable(environment, "HOME"))
        set_variable(environment, "HOME", user->pw_dir);
    return environment;
}

// Runs the script at the site, and returns its output. Throws an Error with the site's own message.
std::string run_at(const SiteSettings& site, const std::string& script) {
    std::vector<std::string> command{"/bin/sh", "-s"};
    if (site.login) {
        // The user's options come first, because ssh uses the first value of an option.
        command = site.login_options;
        command.insert(command.begin(), "ssh");
        command.insert(command.end(), {"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=30", "--",
                                       *site.login, "sh", "-s"});
    }
    return output_of(command, script, users_environment(), command_timeout);
}

message::SubmitterReport execute_orders(const SubmitterRun& round, const SiteScripts& scripts,
                                        const message::SubmitterOrders& orders) {
    message::SubmitterReport report{round.site};
    for (const auto& [id, order] : orders.submit) {
        try {
            run_at(round.settings, scripts.submit(id, order));
            report.submitted.push_back(id);
        } catch (const Error& error) {
            report.refused = {id, error.what()};
            break;
        }
    }
    // A failure here is found by the next listing, and the broker then repeats the order.
    const auto try_to_run = [&](const std::string& script) -> std::optional<std::string> {
        try {
            return run_at(round.settings, script);
        } catch (const Error&) {
            return std::nullopt;
        }
    };
    if (!orders.cancel.empty()) try_to_run(scripts.cancel(orders.cancel));
    if (const auto output =
            orders.collect.empty() ? std::nullopt : try_to_run(scripts.collect(orders.collect))) {
        for (const std::int64_t id : orders.collect)
            report.collected.push_back({id, scripts.last_lines_in(*output, id)});
    }
    return report;
}

}  // namespace

int pilot_submitter_main(std::span<const std::string> /*arguments*/) {
    const auto text = variable(submitter_run_variable);
    if (!text) throw role_misused();
    set_process_name("rmgr-submitter");
    const auto round = from_json<SubmitterRun>(*text);
    const SiteScripts scripts{round, own_executable()};
    message::SiteListed listing{round.site};
    try {
        listing.pilots = scripts.read_list(run_at(round.settings, scripts.list()));
    } catch (const Error& error) {
        listing.problem = error.what();
    }
    Client client{job_instance()};
    const message::SubmitterOrders orders = client.call(listing);
    if (!listing.problem) client.call(execute_orders(round, scripts, orders));
    return 0;
}

int site_registration_main(std::span<const std::string> arguments) {
    if (arguments.size() != 2) throw role_misused();
    Client{find_instance(arguments[0]), Client::Start::never}.call(
        message::RegisterBorrower{from_json<Borrower>(arguments[1])});
    return 0;
}

}  // namespace rmgr
