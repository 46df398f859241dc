#include "cmd/cli/jobs/listing.hpp"

#include <algorithm>

#include "cmd/cli/jobs/job_csv.hpp"
#include "cmd/cli/jobs/job_row.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

using Page = std::vector<JobRecord>;

constexpr std::int64_t rows_per_print = 1000;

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
    options.insert(
        options.end(),
        {{.name = "tasks", .help = "List each task of an array"}, json_option(), csv_option()});
    return options;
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
        if (++rows % rows_per_print == 0) print(table->render());
    });
    if (table) print(table->render());
    return rows > 0;
}

bool print_as_data(Client& client, const message::List& request, Most most,
                   const Arguments& arguments) {
    check_one_format(arguments);
    if (arguments.has("csv")) print_as_csv(client, request, most);
    if (arguments.has("json")) {
        JsonList list;
        for_each_page(client, request, most, [&](const Page& jobs) { list.print_page(jobs); });
        list.finish();
    }
    return arguments.has("csv") || arguments.has("json");
}

}  // namespace rmgr::cli
