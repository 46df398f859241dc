#include "cmd/cli/submit/parent_rows.hpp"

#include <algorithm>

#include "cmd/cli/submit/arrays.hpp"
#include "cmd/client/records.hpp"
#include "core/job/placeholders.hpp"

namespace rmgr::cli {
namespace {

std::optional<JobId> followed(const Rules& rules) {
    const auto found =
        std::ranges::find(rules.dependencies, Condition::after_each, &Dependency::condition);
    return found == rules.dependencies.end() ? std::nullopt : std::optional{found->job};
}

// The first task of the nearest array up the chain that has values. Another user's shows none.
std::optional<JobRecord> source_of(const JobSpec& spec, Client& client) {
    std::optional<std::string> numbers;
    try {
        for (auto id = followed(spec.rules); id;) {
            const message::JobPage page =
                client.call(message::List{.select = {.ids = {*id}}, .limit = 1, .tasks = true});
            if (page.jobs.empty()) break;
            const JobRecord& task = page.jobs.front();
            if (numbers && task.array != numbers) break;
            if (!task.values.empty()) return task;
            numbers = task.array;
            id = followed(task.rules);
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::not_found) throw;  // it may have been pruned
    }
    return std::nullopt;
}

}  // namespace

bool may_use_parents_rows(const JobSpec& spec) {
    return !spec.array && followed(spec.rules) && !braced_words(spec, true).empty();
}

std::optional<Rows> take_parents_rows(JobSpec& spec, Client& client) {
    const auto source = source_of(spec, client);
    if (!source) return std::nullopt;
    Rows rows;
    for (const std::string& value : source->values)
        rows.column_names.push_back(value.substr(0, value.find('=')));
    const auto is_column = [&](std::string_view word) {
        return std::ranges::any_of(rows.column_names,
                                   [&](const auto& name) { return same_name(word, name); });
    };
    if (rows.column_names.front() == "line" && braced_words(spec, false).contains("")) {
        rows.column_names.front() = "";  // the parent is of --each
    } else if (std::ranges::none_of(braced_words(spec, true), is_column)) {
        return std::nullopt;
    }
    for_each_page(client, {.select = {.ids = {source->id.value()}}, .tasks = true}, {},
                  [&](const std::vector<JobRecord>& tasks) {
                      for (const JobRecord& task : tasks) {
                          for (const std::string_view value : task.values)
                              (rows.values += value.substr(value.find('=') + 1)) += '\0';
                      }
                      rows.count += std::ssize(tasks);
                  });
    spec.array = source->array;
    spec.parameters = {.column_names = rows.column_names, .row_count = rows.count};
    check_parameters(spec);
    return rows;
}

}  // namespace rmgr::cli
