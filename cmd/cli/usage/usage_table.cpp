#include "cmd/cli/usage/usage_table.hpp"

#include <fmt/core.h>

#include "cmd/cli/jobs/job_csv.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

// Holds one value, formatted both for the table and for CSV.
struct Entry {
    Column column;
    std::string text;
    std::string_view csv_name;
    std::string csv;
};

std::vector<Entry> entries_of(const UsageRow& row, UsageColumns shown) {
    std::vector<Entry> entries;
    const auto label = [&](std::string_view heading, std::string_view name,
                           const std::optional<std::string>& value, const char* none = "-") {
        entries.push_back(
            {{heading}, printable(value.value_or(none)), name, csv_text(value.value_or(""))});
    };
    const auto number = [&](std::string_view heading, std::string_view name, std::string text,
                            std::optional<double> value) {
        entries.push_back({{heading, Column::Kind::number},
                           std::move(text),
                           name,
                           value ? fmt::format("{:.6f}", *value) : ""});
    };
    const auto fraction = [&](std::string_view heading, std::string_view name,
                              std::optional<double> value) {
        number(heading, name, value ? percent_text(*value) : "-", value);
    };
    const auto hours = [&](std::string_view heading, std::string_view name, double seconds) {
        const double value = seconds / 3600;
        number(heading, name, fmt::format("{:.{}f}", value, value > 0 && value < 1 ? 3 : 1), value);
    };
    if (shown.period) label("PERIOD", "period", row.period);
    if (shown.account || shown.has_shares()) label("ACCOUNT", "account", row.account);
    if (shown.user || shown.has_shares()) label("USER", "user", row.user, "(all)");
    if (shown.queue) label("QUEUE", "queue", row.queue);
    if (shown.has_shares()) {
        const std::string weight = std::to_string(row.weight.value_or(1));
        entries.push_back({{"WEIGHT", Column::Kind::number}, weight, "weight", weight});
        fraction("SHARE", "share", row.share);
        fraction("RECENT", "recent_share", row.recent_share);
    }
    const Consumption& used = row.consumption;
    hours("CPU-H", "cpu_hours", used.cpu_seconds);
    fraction("CPU%", "cpu_efficiency", used.cpu_efficiency());
    hours("GPU-H", "gpu_hours", used.gpu_seconds);
    hours("GB-H", "memory_gib_hours", used.memory_byte_seconds / gib);
    hours("CHARGED", "charged_cpu_hours", used.charge);
    return entries;
}

}  // namespace

std::string usage_table(const std::vector<UsageRow>& rows, UsageColumns shown) {
    std::vector<Column> columns;
    for (const Entry& entry : entries_of({}, shown)) columns.push_back(entry.column);
    Table table{std::move(columns), Screen::of_stdout()};
    for (const UsageRow& row : rows) {
        std::vector<Cell> cells;
        for (const Entry& entry : entries_of(row, shown)) cells.push_back({entry.text});
        table.add(std::move(cells));
    }
    return table.render();
}

std::string usage_csv(const std::vector<UsageRow>& rows, UsageColumns shown) {
    const auto line = [&](const UsageRow& row, auto member) {
        std::vector<std::string> cells;
        for (const Entry& entry : entries_of(row, shown)) cells.emplace_back(entry.*member);
        return join(cells, ",") + "\r\n";
    };
    std::string text = line({}, &Entry::csv_name);
    for (const UsageRow& row : rows) text += line(row, &Entry::csv);
    return text;
}

}  // namespace rmgr::cli
