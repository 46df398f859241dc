#include "cmd/cli/top/job_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/job_row.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/cli/wait/progress_bar.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli::top {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t column_gap = 2;
constexpr std::size_t widest_progress = 36;
constexpr std::size_t shortest_addition = 12;
constexpr std::size_t usual_note = 30;
constexpr std::size_t unlimited_width = 10'000;
// Usage is highlighted above these fractions of the request.
constexpr double too_many_cpus = 1.5;
constexpr double nearly_all_memory = 0.9;

Cell cpu_cell(const Row& row) {
    const JobRecord& job = row.job;
    std::optional<double> used = row.live.cpus;
    if (has_ended(job.state) && job.usage.cpu && job.usage.run_time > Duration{})
        used = Seconds{*job.usage.cpu} / Seconds{job.usage.run_time.value_or(Duration{})};
    const bool marked = used > too_many_cpus * static_cast<double>(job.limits.cpus);
    return {fmt::format("{}/{}", used ? fmt::format("{:.1f}", *used) : "-", job.limits.cpus),
            marked ? Colour::yellow : Colour::plain};
}

Cell memory_cell(const Row& row) {
    const JobRecord& job = row.job;
    const auto peak = has_ended(job.state) ? job.usage.peak_memory : row.live.peak_memory;
    if (!job.limits.memory) return {size_text(peak)};
    const bool marked = static_cast<double>(peak.value_or(0)) >
                        nearly_all_memory * static_cast<double>(*job.limits.memory);
    return {size_text(peak) + '/' + size_text(job.limits.memory),
            marked ? Colour::yellow : Colour::plain};
}

Cell time_cell(const Row& row) {
    const JobRecord& job = row.job;
    auto time = row.live.run_time && !job.is_whole_array() ? row.live.run_time : time_run(job);
    if (time && !has_ended(job.state)) time = std::chrono::floor<std::chrono::seconds>(*time);
    return {time_and_limit(job, time)};
}

Cell note_cell(const Row& row) {
    return {note_of(row.job), Colour::dim};
}

Cell progress_cell(const JobRecord& array, std::size_t room) {
    std::string text = progress_line(array.tasks, std::nullopt, std::min(room, widest_progress));
    std::string more = has_ended(array.state) ? "" : printable(array.detail.value_or(""));
    if (array.tasks.running > 0) more = fmt::format("{} running", array.tasks.running);
    if (!more.empty() && text.size() + shortest_addition <= room) text += "  " + more;
    return {std::move(text), array.tasks.failed > 0 ? Colour::yellow : Colour::plain};
}

struct Field {
    Column column;
    int priority;  // The highest gets room first. No two are equal.
    Cell (*cell_of)(const Row&);
    std::vector<Cell> cells;

    [[nodiscard]] std::size_t least_width() const {
        std::size_t width = std::max(column.width, column.heading.size());
        for (const Cell& cell : cells) width = std::max(width, display_width(cell.text));
        return column.kind == Column::Kind::prose ? std::min(width, column.narrowest) : width;
    }
};

// Columns that change each second start wide enough, so that the other columns do not move.
std::vector<Field> fields_for(const Scene& scene) {
    using enum Column::Kind;
    std::vector<Field> fields{
        {{"ID", number}, 10, [](const Row& row) { return Cell{id_text(row.job)}; }},
        {{"USER"}, 5, [](const Row& row) { return Cell{printable(row.job.user)}; }},
        {{"NAME", prose, 0, 10}, 8, [](const Row& row) { return Cell{printable(row.job.name)}; }},
        {{"NODE", prose, 0, 10},
         1,
         [](const Row& row) { return Cell{row.job.is_whole_array() ? "" : nodes_text(row.job)}; }},
        {{"STATE"},
         9,
         [](const Row& row) {
             return Cell{std::string{name_of(row.job.state)}, colour_of(row.job.state)};
         }},
        {{"CPUS", number, 5}, 7, cpu_cell},
        {{"PEAK MEM", number, 9}, 6, memory_cell},
        {{"GPUS", number},
         2,
         [](const Row& row) {
             return Cell{row.job.request.gpus > 0 ? std::to_string(row.job.request.gpus) : "-"};
         }},
        {{"TIME", number, 6}, 3, time_cell},
        {{"NOTE", prose, 16, 16}, 4, note_cell},
    };
    std::erase_if(fields, [&](const Field& field) {
        const std::string_view heading = field.column.heading;
        return (heading == "USER" && !scene.shared) || (heading == "NODE" && !scene.pooled) ||
               (heading == "GPUS" && scene.gpus.empty());
    });
    return fields;
}

// Removes the fields that do not fit, but never the first. Returns the unused width.
std::size_t fit(std::vector<Field>& fields, std::size_t width) {
    std::size_t used = fields.front().least_width();
    for (int priority = fields.front().priority - 1; priority > 0; --priority) {
        const auto field = std::ranges::find(fields, priority, &Field::priority);
        if (field == fields.end()) continue;
        if (const std::size_t more = column_gap + field->least_width(); used + more <= width) {
            used += more;
        } else {
            fields.erase(field);
        }
    }
    return width - std::min(width, used);
}

}  // namespace

Lines job_table(const Scene& scene, std::span<const Entry> entries, const Screen& screen) {
    std::vector<Field> fields = fields_for(scene);
    for (const Entry& entry : entries) {
        const auto row = scene.rows.find(entry.key);
        for (Field& field : fields)
            field.cells.push_back(row == scene.rows.end() ? Cell{} : field.cell_of(row->second));
        fields.front().cells.back() = {id_text(entry.key.id, entry.key.task)};
    }
    const std::size_t spare = fit(fields, screen.width.value_or(unlimited_width));
    if (Field& notes = fields.back(); notes.column.heading == "NOTE") {
        // A note gets its usual width before a long name gets more room. They share what is left.
        std::size_t& room = notes.column.narrowest;
        room = std::min(room + spare, std::max(usual_note, room + spare * 2 / 3));
        for (std::size_t index = 0; index < entries.size(); ++index) {
            const auto row = scene.rows.find(entries[index].key);
            if (row != scene.rows.end() && row->second.job.is_whole_array())
                notes.cells[index] = progress_cell(row->second.job, room);
        }
    }

    std::vector<Column> columns;
    columns.reserve(fields.size());
    for (const Field& field : fields) columns.push_back(field.column);
    Table table{std::move(columns), screen};
    for (std::size_t index = 0; index < entries.size(); ++index) {
        std::vector<Cell> cells;
        cells.reserve(fields.size());
        for (Field& field : fields) cells.push_back(std::move(field.cells[index]));
        table.add(std::move(cells));
    }
    return lines_of(table.render());
}

}  // namespace rmgr::cli::top
