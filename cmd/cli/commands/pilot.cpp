// The `pilot` command.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"
#include "core/messages/pilots.hpp"
#include "exec/process/self.hpp"

namespace rmgr::cli {
namespace {

using message::SiteAction;
using enum Column::Kind;

struct PilotJson {
    Pilot pilot;

    static void fields(auto& self, auto& visit) { Pilot::public_fields(self.pilot, visit); }
};

std::string time_left(const Pilot& pilot) {
    if (pilot.state != PilotState::running || !pilot.ends_by) return "-";
    return format_duration(
        std::max(std::chrono::floor<std::chrono::seconds>(*pilot.ends_by - wall_time()),
                 std::chrono::seconds{}));
}

int list_pilots(const Arguments& arguments) {
    Client client{chosen_instance(arguments)};
    std::vector<Pilot> pilots = client.call(message::ListPilots{}).pilots;
    if (!arguments.has("all"))
        std::erase_if(pilots, [](const Pilot& pilot) { return pilot.ended_at.has_value(); });
    if (arguments.has("json")) {
        std::vector<PilotJson> shown(pilots.size());
        std::ranges::transform(pilots, shown.begin(),
                               [](const Pilot& pilot) { return PilotJson{pilot}; });
        print_json(shown);
        return exit_done;
    }
    Table table{{{"NAME"},
                 {"USER"},
                 {"STATE"},
                 {"BATCH ID", number},
                 {"HOST"},
                 {"LEFT", number},
                 {"NOTE", prose}},
                Screen::of_stdout()};
    for (const Pilot& pilot : pilots) {
        table.add({{pilot.node_name()},
                   {printable(pilot.user)},
                   {std::string{name_of(pilot.state)},
                    pilot.state == PilotState::failed ? Colour::red : Colour::plain},
                   {printable(pilot.batch_id.value_or("-"))},
                   {printable(pilot.host.value_or("-"))},
                   {time_left(pilot)},
                   {printable(pilot.detail.value_or("")), Colour::dim}});
    }
    print(table.render());
    if (pilots.empty())
        note(arguments.has("all") ? "there have been no pilots"
                                  : "there are no pilots; --all lists ended ones too");
    return exit_done;
}

std::string pilot_size_text(const SiteSettings& site) {
    std::string text = counted(site.cpus, "CPU");
    if (site.memory) text += ", " + format_size(*site.memory);
    if (site.gpus > 0) text += ", " + counted(site.gpus, "GPU");
    return text + ", " + format_duration(site.time);
}

int list_sites(const Arguments& arguments) {
    Client client{chosen_instance(arguments)};
    const std::vector<message::SiteReport> all = client.call(message::ListPilots{}).sites;
    if (arguments.has("json")) {
        print_json(all);
        return exit_done;
    }
    Table table{{{"SITE"},
                 {"KIND"},
                 {"STATE"},
                 {"PILOT"},
                 {"QUEUED", number},
                 {"RUNNING", number},
                 {"MAX", number}},
                Screen::of_stdout()};
    // Errors go below the table, where they are not cut.
    std::string errors;
    for (const message::SiteReport& site : all) {
        table.add({{site.name},
                   {std::string{name_of(site.settings.kind.value())}},
                   {std::string{name_of(site.state)},
                    site.state == message::SiteState::open ? Colour::plain : Colour::yellow},
                   {pilot_size_text(site.settings)},
                   {std::to_string(site.queued)},
                   {std::to_string(site.running)},
                   {std::to_string(site.settings.max_pilots)}});
        if (!site.error) continue;
        errors += fmt::format("\n{}: {}\n", site.name, printable(*site.error));
        if (site.retry_at)
            errors += fmt::format("It is tried again at {}.\n", local_time(*site.retry_at));
        if (site.state == message::SiteState::paused)
            errors +=
                fmt::format("After you have fixed that, run 'rmgr pilot resume {}'.\n", site.name);
    }
    print(table.render() + errors);
    if (all.empty()) note("there are no sites; add one to the config under [sites.NAME]");
    return exit_done;
}

std::string_view advice_for(const Pilot& pilot) {
    const std::string detail = lower_case(pilot.detail.value_or(""));
    const auto has = [&](std::string_view words) {
        return detail.find(words) != std::string::npos;
    };
    if (has("cannot join"))
        return "the site's machines must reach this broker over TCP; `broker` in the site's config "
               "is the address that they connect to";
    if (has("exec:") || has("rmgr: not found"))
        return "set `program` in the site's config to the path of rmgr on its machines";
    if (has("mkdir:") || has("cd:"))
        return "set `directory` in the site's config to a folder that you can write in";
    if (has("no broker is running") || has("no system instance"))
        return "start the central broker, or correct `instance` in the site's config";
    if (has("said nothing"))
        return "the site's machines may not see `directory`, where a pilot writes its errors";
    if (has("before it joined"))
        return "check that `before_pilot` and `program` work on the site's machines";
    if (has("not found"))
        return "`before_commands` in the site's config can set PATH or load a module";
    if (has("ssh:") || has("publickey") || has("host key"))
        return "ssh to the site's `login` must work without a prompt or a password";
    return "correct the pilot's size or `options` in the site's config, and run 'rmgr config "
           "reload'";
}

// Waits until the pilot has joined or ended. Returns nothing after an interrupt or the timeout.
std::optional<Pilot> await_test_pilot(Client& client, std::int64_t id, Duration time_allowed) {
    const sigset_t interrupts = block_signals({SIGINT, SIGTERM, SIGHUP});
    const timespec pause{0, 200'000'000};
    std::string last_progress;
    for (const auto give_up = Clock::now() + time_allowed; Clock::now() < give_up;) {
        const std::vector<Pilot> pilots = client.call(message::ListPilots{}).pilots;
        const auto pilot = std::ranges::find(pilots, id, &Pilot::id);
        if (pilot == pilots.end()) break;
        if (!pilot->is_coming()) return *pilot;
        const std::string progress =
            fmt::format("{} is queued as {}{}", pilot->node_name(), pilot->batch_id.value_or(""),
                        pilot->detail ? " (" + *pilot->detail + ')' : "");
        if (pilot->batch_id && std::exchange(last_progress, progress) != progress)
            note(printable(progress));
        if (::sigtimedwait(&interrupts, nullptr, &pause) > 0) break;
    }
    return std::nullopt;
}

int test_site(const Arguments& arguments) {
    const std::string& site = arguments.operands.front();
    Client client{chosen_instance(arguments)};
    const Duration time_allowed = parse_duration(arguments.value("timeout").value_or("10m"));
    const std::int64_t id = client.call(message::ControlSite{site, SiteAction::test}).trial.value();
    const std::optional<Pilot> pilot = await_test_pilot(client, id, time_allowed);
    if (!pilot) {
        client.call(message::ControlSite{site, SiteAction::end_test});
        throw Error{ErrorKind::timeout, "the pilot did not start in time, and was cancelled",
                    "the site may only be busy; give a longer --timeout"};
    }
    if (arguments.has("json")) print_json(PilotJson{*pilot});
    if (!pilot->started_at)
        throw Error{
            ErrorKind::refused,
            fmt::format("the pilot at {} failed: {}", site, printable(pilot->detail.value_or(""))),
            std::string{advice_for(*pilot)}};
    if (!arguments.has("json"))
        print(fmt::format("{} works: a pilot joined from {} after {}; {}\n", site,
                          printable(pilot->host.value_or("")),
                          format_duration(*pilot->started_at - pilot->submitted_at),
                          printable(pilot->detail.value_or(""))));
    return exit_done;
}

template <SiteAction action>
int pause_or_resume_site(const Arguments& arguments) {
    const std::string& site = arguments.operands.front();
    Client{chosen_instance(arguments)}.call(message::ControlSite{site, action});
    if (arguments.has("json")) return list_sites(arguments);
    note(site + (action == SiteAction::pause
                     ? " is paused: its queued pilots are cancelled, and running ones continue"
                     : " gets pilots again when jobs wait"));
    return exit_done;
}

}  // namespace

Command pilot_command() {
    return {
        .description =
            "When jobs are waiting, the broker borrows machines from the sites in its config. It "
            "submits a batch job there, called a pilot, which joins as a node and leaves when it "
            "is idle. A site that keeps failing is paused automatically.",
        .options = {json_option()},
        .subcommands =
            {{.name = "list",
              .description = "List the pilots",
              .options = {{.name = "all", .help = "Also list the pilots that have ended"}},
              .run = list_pilots},
             {.name = "sites",
              .description = "List the sites, with their last errors",
              .run = list_sites},
             {.name = "pause",
              .operands = "SITE",
              .description = "Stop sending pilots to a site",
              .run = pause_or_resume_site<SiteAction::pause>},
             {.name = "resume",
              .operands = "SITE",
              .description = "Send pilots to a paused site again",
              .run = pause_or_resume_site<SiteAction::resume>},
             {.name = "test",
              .operands = "SITE",
              .description = "Send a pilot that takes no job; exit with 1 if it cannot join",
              .options = {{"timeout", 0, "DURATION",
                           "Give up after this long, with exit code 124 (default: 10m)"}},
              .run = test_site}},
        .default_subcommand = "list",
        .examples = {{"rmgr pilot test campus", "Check that a new site works"},
                     {"rmgr pilot sites", "See which sites are failing, and why"},
                     {"rmgr pilot pause campus", "Stop using a site for now"}},
    };
}

}  // namespace rmgr::cli
