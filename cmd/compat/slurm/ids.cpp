#include "cmd/compat/slurm/ids.hpp"

#include <fmt/core.h>

#include "cmd/compat/common/changes.hpp"
#include "cmd/compat/slurm/dialect.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::slurm {

std::optional<NamedId> parse_id(std::string_view text) try {
    text = text.substr(0, text.find('.'));
    const std::size_t mark = text.find('_');
    const auto id = parse_integer(text.substr(0, mark));
    if (id < 1) return std::nullopt;
    if (mark == std::string_view::npos || text.substr(mark) == "_*") return NamedId{*id};
    std::string tasks{text.substr(0, text.find('%')).substr(mark + 1)};
    std::erase_if(tasks, [](char byte) { return byte == '[' || byte == ']'; });
    return NamedId{*id, Numbering::parse(tasks)};
} catch (const Error&) {
    return std::nullopt;
}

Words ids_in(std::string_view list) {
    Words ids;
    for (bool inside = false; const std::string& item : list_items(list)) {
        if (inside) {
            ids.back() += ',' + item;
        } else {
            ids.push_back(item);
        }
        inside =
            ids.back().find('[') != std::string::npos && ids.back().find(']') == std::string::npos;
    }
    return ids;
}

std::optional<FoundJob> look_up(Client& client, const NamedId& named) {
    auto job = job_up_to(client, named.id);
    if (!job) return std::nullopt;
    if (job->id == named.id) return FoundJob{std::move(*job), named.tasks};
    const Position position = named.id - job->id.value();
    if (job->dialect != dialect || !job->array || position > job->tasks.total) return std::nullopt;
    const TaskId task = Numbering::parse(*job->array).number_at(position);
    return FoundJob{std::move(*job), named.tasks.value_or(Numbering::parse(std::to_string(task)))};
}

Selector select_ids(Client& client, const Words& words) {
    Selector select;
    for (const std::string& word : words) {
        for (const std::string& id : ids_in(word)) {
            const auto named = parse_id(id);
            if (!named) throw Error{ErrorKind::usage, "Invalid job id " + printable(id)};
            if (const auto found = look_up(client, *named))
                add_to(select, found->job, found->tasks);
        }
    }
    return normalized(std::move(select));
}

std::string tasks_of(const Entry& entry) {
    if (entry.waiting.empty()) return entry.job.task ? std::to_string(*entry.job.task) : "N/A";
    Words parts;
    for (const auto& [first, last, step] : entry.waiting_numbers()) {
        parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
        if (first != last && step > 1) parts.back() += fmt::format(":{}", step);
    }
    const auto& most = entry.job.rules.max_running;
    return join(parts, ",") + (most ? fmt::format("%{}", *most) : "");
}

std::string id_of(const Entry& entry) {
    if (!entry.job.array) return std::to_string(entry.id());
    return entry.waiting.empty() ? fmt::format("{}_{}", entry.id(), tasks_of(entry))
                                 : fmt::format("{}_[{}]", entry.id(), tasks_of(entry));
}

JobId raw_id_of(const Entry& entry) {
    return entry.job.serial.value_or(entry.id());
}

}  // namespace rmgr::compat::slurm
