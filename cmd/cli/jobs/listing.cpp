#include "cmd/cli/jobs/listing.hpp"

#include <algorithm>

#include "cmd/cli/jobs/job_csv.hpp"
#include "cmd/cli/jobs/job_row.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/wire/brief.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

using Page = std::vector<JobRecord>;

constexpr std::int64_t rows_a_print = 1000;

std::int64_t next_limit(Most most) {
    return std::min(most.value_or(message::page_size), message::page_size);
}

void print_as_csv(Client& client, const message::List& request, Most most) {
    std::string text = csv_header();
    bool has_arrays = false;
    for_each_page(client, request, most, [&](const Page& jobs) {
        for (const JobRecord& job : jobs) {
            text += csv_row(job);
            has_arrays = has_arrays || job.is_whole_array();
        }
        print(std::exchange(text, {}));
    });
    print(text);
    if (has_arrays) note("an array is one row; --tasks gives a row for each of its tasks");
}

}  // namespace

std::vector<Option> with_listing_options(std::vector<Option> options) {
    options.insert(options.end(), {{.name = "tasks", .help = "List each task of an array"},
                                   json_option(),
                                   {.name = "csv", .help = "Print CSV, for a spreadsheet"}});
    return options;
}

Selector required_jobs(const Arguments& arguments) {
    if (!arguments.operands.empty() || has_filters(arguments)) return chosen_jobs(arguments);
    throw Error{ErrorKind::usage, "no job was named",
                "give an id or a filter; 'rmgr queue --all' lists the jobs"};
}

bool names_one(const Arguments& arguments, const Selector& select) {
    return arguments.operands.size() == 1 && !has_filters(arguments) && select.tasks.size() <= 1 &&
           (select.tasks.empty() || select.tasks[0].first == select.tasks[0].last);
}

Selector selector_for(JobId id, std::optional<TaskId> task) {
    Selector select{.ids = {id}};
    if (task) select.tasks.push_back({id, *task, *task});
    return select;
}

JobRecord fetch_record(Client& client, JobId id, std::optional<TaskId> task) {
    return client.call(message::List{.select = selector_for(id, task)}).jobs.at(0);
}

void for_each_record(Client& client, message::List request, Most most,
                     const std::function<void(JobRecord&)>& visit) {
    for_each_page(client, std::move(request), most,
                  [&](Page& jobs) { std::ranges::for_each(jobs, visit); });
}

void for_each_brief(Client& client, message::List request, Most most,
                    const std::function<void(const JobRecord&)>& visit) {
    if (most == 0) return;
    request.brief = true;
    request.limit = next_limit(most);
    JobRecord job;
    for (std::optional<Ref> ref = client.send(request); ref;) {
        const auto frame = client.await(*ref);
        if (!frame) {
            client.reconnect();
            ref = client.send(request);
            continue;
        }
        // The broker gets the next page ready while we deal with this one.
        ref.reset();
        request.from = frame->as<message::JobPage>().next;
        if (request.from && !most) ref = client.send(request);
        for (std::string_view rest = frame->payload(); !rest.empty();) {
            take_brief(rest, job);
            visit(job);
            if (most) --*most;
        }
        if (request.from && most > 0) {
            request.limit = next_limit(most);
            ref = client.send(request);
        }
    }
}

bool print_as_table(Client& client, const message::List& request, Most most,
                    std::vector<Column> columns,
                    const std::function<std::vector<Cell>(const JobRecord&)>& row_of) {
    const bool shared = client.instance().shared;
    if (shared) columns.insert(columns.begin() + 1, {"USER"});
    const auto before_state =
        std::ranges::find(columns, "STATE", &Column::heading) - columns.begin();
    // Whether this is a pool is known only once the broker has answered.
    std::optional<Table> table;
    bool pooled = false;
    std::int64_t rows = 0;
    for_each_brief(client, request, most, [&](const JobRecord& job) {
        if (!table) {
            pooled = client.is_pooled();
            if (pooled) columns.insert(columns.begin() + before_state, {"NODE"});
            table.emplace(std::move(columns), Screen::of_stdout());
        }
        std::vector<Cell> row = row_of(job);
        if (shared) row.insert(row.begin() + 1, {printable(job.user)});
        if (pooled) row.insert(row.begin() + before_state, {nodes_text(job)});
        table->add(std::move(row));
        if (++rows % rows_a_print == 0) print(table->render());
    });
    if (table) print(table->render());
    return rows > 0;
}

bool print_as_data(Client& client, const message::List& request, Most most,
                   const Arguments& arguments) {
    if (arguments.has("csv") && arguments.has("json")) {
        throw Error{ErrorKind::usage, "--csv and --json both say how to print", "give one of them"};
    }
    if (arguments.has("csv")) print_as_csv(client, request, most);
    if (arguments.has("json")) {
        JsonList list;
        for_each_page(client, request, most, [&](const Page& jobs) { list.print_page(jobs); });
        list.finish();
    }
    return arguments.has("csv") || arguments.has("json");
}

}  // namespace rmgr::cli
