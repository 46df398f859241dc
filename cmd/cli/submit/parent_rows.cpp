#include "cmd/cli/submit/parent_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cmd/client/records.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/pairing.hpp"
#include "core/placeholders/parameters.hpp"
#include "core/placeholders/placeholders.hpp"

namespace rmgr::cli {
namespace {

// The first task of the nearest array up the chain that has values. Another user's shows none.
std::optional<JobRecord> source_of(JobId id, Client& client) {
    try {
        for (std::vector<JobId> ids{id}; !ids.empty();) {
            const message::JobPage page = client.call(
                message::List{.select = {.ids = {ids.front()}}, .limit = 1, .tasks = true});
            if (page.jobs.empty()) break;
            const JobRecord& task = page.jobs.front();
            if (!task.values.empty()) return task;
            ids = followed_parents(task.rules);
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::not_found) throw;  // it may have been pruned
    }
    return std::nullopt;
}

std::vector<std::string> names_of(const JobRecord& task) {
    std::vector<std::string> names;
    names.reserve(task.values.size());
    for (const std::string& value : task.values) names.push_back(value.substr(0, value.find('=')));
    return names;
}

TaskTable table_of(const JobRecord& source, Client& client) {
    TaskTable table{.owner = fmt::format("job {}", source.id.value()), .names = names_of(source)};
    for_each_record(client, {.select = {.ids = {source.id.value()}}, .tasks = true}, {},
                    [&](const JobRecord& task) {
                        auto& values = table.tasks[task.task.value_or(sole_task)];
                        for (const std::string& value : task.values)
                            values.push_back(value.substr(value.find('=') + 1));
                    });
    return table;
}

void keep_tasks_of(const JobSpec& spec, TaskTable& table) {
    if (!spec.array) return;
    const Numbering numbering = spec.numbering();
    std::erase_if(table.tasks,
                  [&](const auto& task) { return !numbering.position_of(task.first); });
}

// A grid becomes columns, since its points may now come in any order.
TaskRows set_tasks(JobSpec& spec, const TaskTable& table, bool is_list) {
    TaskRows rows{.column_names = table.names, .count = std::ssize(table.tasks)};
    if (is_list) rows.column_names.front() = "";
    RangeSet numbers;
    for (const auto& [number, values] : table.tasks) {
        numbers.add(RangeSet{number});
        for (const std::string& value : values) (rows.values += value) += '\0';
    }
    spec.array = Numbering::parse(numbers.text()).text();
    spec.parameters = {.column_names = rows.column_names, .row_count = rows.count};
    check_parameters(spec);
    return rows;
}

std::vector<std::string*> file_names(JobSpec& spec) {
    std::vector<std::string*> names;
    for (auto* name : {&spec.input, &spec.output, &spec.error}) {
        if (*name) names.push_back(&**name);
    }
    for (auto* paths : {&spec.send, &spec.fetch}) {
        for (std::string& path : *paths) names.push_back(&path);
    }
    return names;
}

// The placeholders of `text` that stand for a value.
std::vector<Placeholder> values_in(std::string_view text, const PlaceholderNames& names) {
    std::vector<Placeholder> found = names.all_in(text, braces_in_word(text));
    std::erase_if(found, [&](const Placeholder& one) {
        return one.doubled || one.index >= names.parameter_count();
    });
    return found;
}

}  // namespace

bool may_use_parents_rows(const JobSpec& spec) {
    if (!follows_each_task(spec) || combinations(spec.parameters) > 0) return false;
    JobSpec copy = spec;
    const auto has_brace = [](const std::string& text) {
        return text.find('{') != std::string::npos;
    };
    return std::ranges::any_of(spec.command, has_brace) ||
           std::ranges::any_of(file_names(copy),
                               [&](const auto* name) { return has_brace(*name); });
}

std::optional<TaskRows> take_parents_rows(JobSpec& spec, Client& client) {
    const auto source = source_of(followed_parents(spec.rules).front(), client);
    if (!source) return std::nullopt;
    const JobSpec by_name{.parameters = {.column_names = names_of(*source)}};
    const JobSpec as_list{.parameters = {.column_names = {""}}};
    const PlaceholderNames columns{by_name, Place::command};
    const PlaceholderNames line{as_list, Place::command};
    const auto in_command = [&](const PlaceholderNames& names) {
        const auto has = [&](std::string_view text) { return !values_in(text, names).empty(); };
        return std::ranges::any_of(spec.command, has) || has(spec.input.value_or(""));
    };
    const bool has_lines = by_name.parameters.column_names.front() == line_name;
    const bool is_list = has_lines && in_command(line);
    bool is_used = is_list || in_command(columns);
    for (std::string* name : file_names(spec)) {
        // As a list, the job would also get the line as an argument. So `{.}` becomes `{line.}`.
        while (has_lines && !is_list && !values_in(*name, line).empty())
            name->insert(values_in(*name, line).front().offset + 1, line_name);
        is_used = is_used || !values_in(*name, columns).empty();
    }
    if (!is_used) return std::nullopt;
    TaskTable table = table_of(*source, client);
    // The values may come from further up the chain, where there are more tasks.
    if (!spec.array) spec.array = fetch_record(client, followed_parents(spec.rules).front()).array;
    keep_tasks_of(spec, table);
    if (std::ssize(table.tasks) != spec.numbering().size()) {
        throw Error{ErrorKind::refused,
                    fmt::format("--after-each pairs tasks by number, and {} lacks some of {}",
                                table.owner, spec.array.value_or("1")),
                    "its tasks are " + source->array.value_or("1")};
    }
    return set_tasks(spec, table, is_list);
}

void pair_with_parents(JobSpec& spec, TaskRows& rows, Client& client) {
    std::vector<TaskTable> parents;
    for (const JobId id : followed_parents(spec.rules)) {
        if (const auto source = source_of(id, client)) parents.push_back(table_of(*source, client));
    }
    if (parents.size() > 1) {
        TaskTable first = parents.front();
        keep_tasks_of(spec, first);
        for (const TaskTable& other : std::span{parents}.subspan(1))
            Pairing{first, other}.require_by_number();
    }
    if (parents.empty() || combinations(spec.parameters) == 0) return;
    TaskTable own = TaskTable::of("this job", spec);
    const Numbering numbering = spec.numbering();
    TaskValues values{spec, rows};
    for (Position position = 1; position <= numbering.size(); ++position)
        own.tasks[numbering.number_at(position)] = values.at(position);
    bool may_reorder = true;
    for (const TaskTable& parent : parents) {
        const Pairing pairing{own, parent};
        pairing.require_common_values();
        if (!pairing.is_related()) continue;
        if (!std::exchange(may_reorder, false)) pairing.require_by_number();
        if (pairing.is_by_number()) continue;
        own = pairing.renumbered();
        auto warnings = std::move(rows.warnings);
        rows = set_tasks(spec, own, is_list(spec.parameters));
        rows.warnings = std::move(warnings);
    }
}

}  // namespace rmgr::cli
