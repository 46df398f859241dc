// The `events` command.
#include <fmt/core.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::int64_t default_event_count = 50;

using Events = std::vector<EventRecord>;

void for_each_batch(Client& client, message::Events request, bool following,
                    const std::function<void(const Events&)>& visit) {
    for (;;) {
        const message::EventPage page = client.call(request);
        visit(page.events);
        if (!page.more && !following) return;
        request.after = page.cursor;
        request.last.reset();
        request.wait = !page.more;
    }
}

void print_lines(const Events& events) {
    std::string lines;
    for (const EventRecord& event : events) lines += to_json(event) + '\n';
    print(lines);
}

std::string detail_of(const EventRecord& event) {
    std::vector<std::string> parts;
    if (event.by) parts.push_back("by " + printable(*event.by));
    if (event.tasks) parts.push_back("tasks " + event.tasks->text());
    if (event.attempt > 1) parts.push_back(fmt::format("attempt {}", event.attempt.value_or(0)));
    if (event.detail) parts.push_back(printable(*event.detail));
    return join(parts, ": ");
}

// The event's kind gives the colour, because an array's state does not say how one task ended.
Colour colour_for(const EventRecord& event) {
    if (event.by || !event.state) return Colour::bold;
    return colour_of(from_name<JobState>(name_of(event.kind)).value_or(*event.state));
}

void print_table(Client& client, const message::Events& request, bool following) {
    // The columns start wide enough for later rows to line up with the first.
    Table table{{{"TIME"},
                 {"ID", Column::Kind::number, 5},
                 {"EVENT", Column::Kind::word, name_of(EventKind::cancelling).size()},
                 {"DETAIL", Column::Kind::prose}},
                Screen::of_stdout()};
    for_each_batch(client, request, following, [&](const Events& events) {
        for (const EventRecord& event : events) {
            table.add({{local_time(event.time)},
                       {event.job ? id_text(*event.job, event.task) : "-"},
                       {std::string{name_of(event.kind)}, colour_for(event)},
                       {detail_of(event)}});
        }
        print(table.render());
    });
    if (table.empty()) note("no events to list");
}

// Returns whether there are more events than the table shows by default.
bool overflows(Client& client, message::Events request) {
    request.last = default_event_count + 1;
    return std::ssize(client.call(request).events) > default_event_count;
}

int events(const Arguments& arguments) {
    const Selector select = chosen_jobs(arguments);
    message::Events request{.ids = select.ids,
                            .after = count_option(arguments, "after").value_or(0),
                            .last = count_option(arguments, "last"),
                            .tasks = select.tasks};
    const bool following = arguments.has("follow");
    Client client{chosen_instance(arguments)};
    if (select.name || select.user || select.queue || !select.states.empty()) {
        request.ids.clear();
        client.call(message::Select{select}).ids.for_each([&](JobId id) {
            request.ids.push_back(id);
        });
        if (request.ids.empty()) {
            arguments.has("json") && !following ? JsonList{}.finish() : note("no jobs match");
            return exit_done;
        }
    }
    if (!arguments.has("json")) {
        const bool bounded = request.last || arguments.has("after") || arguments.has("all");
        if (!bounded && overflows(client, request)) {
            request.last = default_event_count;
            note(fmt::format("only the latest {} events are shown; --all lists all of them",
                             default_event_count));
        }
        print_table(client, request, following);
    } else if (following) {
        for_each_batch(client, request, following, print_lines);
    } else {
        JsonList list;
        for_each_batch(client, request, following,
                       [&](const Events& all) { list.print_page(all); });
        list.finish();
    }
    return exit_done;
}

}  // namespace

Command events_command() {
    return {
        .operands = "[ID...]",
        .description =
            "Lists what has happened to jobs, in order: each submit, start, signal, pause and end. "
            "On a shared instance it also lists what the admins did. The table has the latest 50 "
            "events, and JSON has all of them. A filter chooses its jobs once, when the command "
            "starts.\n\n"
            "JSON is a list, or with --follow one object on each line. Each event has a 'sequence' "
            "number. To continue after an event, give its number to --after.",
        .options = with_filters("Every event, not only the latest 50",
                                {{"follow", 'f', "", "Keep printing new events until interrupted"},
                                 {"after", 0, "CURSOR", "Only events with a sequence above CURSOR"},
                                 {"last", 'n', "N", "Start N events before the end"},
                                 json_option()}),
        .examples = {{"rmgr events 12", "See what has happened to job 12"},
                     {"rmgr events -f", "Watch jobs start and end"},
                     {"rmgr events -f --json --after 340",
                      "Follow events in a script, starting after event 340"}},
        .offer = Offer::any_job,
        .run = events,
    };
}

}  // namespace rmgr::cli
