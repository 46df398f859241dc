#include "core/placeholders/pairing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "core/base/error.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr {

std::vector<JobId> followed_parents(const Rules& rules) {
    std::vector<JobId> parents;
    for (const Dependency& dependency : rules.dependencies) {
        if (dependency.condition == Condition::after_each) parents.push_back(dependency.job);
    }
    return parents;
}

bool needs_pairing(const JobSpec& spec) {
    return followed_parents(spec.rules).size() + (combinations(spec.parameters) > 0 ? 1 : 0) > 1;
}

TaskTable TaskTable::of(std::string owner, const JobSpec& spec) {
    TaskTable table{std::move(owner)};
    for (const std::string_view name : parameter_names(spec.parameters))
        table.names.emplace_back(name.empty() ? line_name : name);
    return table;
}

Pairing::Pairing(const TaskTable& child, const TaskTable& parent)
    : child_(&child), parent_(&parent) {
    find_links();
    by_stem_ = links_.empty();
    if (by_stem_) find_links();
}

void Pairing::find_links() {
    for (std::size_t own = 0; own < child_->names.size(); ++own) {
        for (std::size_t other = 0; other < parent_->names.size(); ++other) {
            const bool is_same = same_name(child_->names[own], parent_->names[other]);
            if (!is_same && child_->names[own] != line_name && parent_->names[other] != line_name)
                continue;
            std::unordered_set<std::string_view> values;
            for (const auto& [number, row] : parent_->tasks) values.insert(compared(row.at(other)));
            const auto common = std::ranges::count_if(child_->tasks, [&](const auto& task) {
                return values.contains(compared(task.second.at(own)));
            });
            // Columns with different names, or that match only by stem, must match in every task.
            if (is_same && !by_stem_ ? common > 0 : common == std::ssize(child_->tasks))
                links_.push_back({own, other});
        }
    }
}

std::string_view Pairing::compared(std::string_view value) const {
    // A number such as 0.5 has no extension.
    if (!by_stem_ || value.find_first_not_of("0123456789.e+-") == std::string_view::npos)
        return value;
    value = last_name_of(value);
    return value.substr(0, value.find('.', 1));
}

std::vector<std::string_view> Pairing::key(const Values& values, std::size_t Link::* side) const {
    std::vector<std::string_view> key;
    key.reserve(links_.size());
    for (const Link& link : links_) key.push_back(compared(values.at(link.*side)));
    return key;
}

std::string Pairing::describe(const TaskTable& table, const Values& values,
                              std::size_t Link::* side) const {
    std::vector<std::string> parts;
    parts.reserve(links_.size());
    for (const Link& link : links_)
        parts.push_back(in_quotes(table.names[link.*side] + '=' + values.at(link.*side)));
    return join(parts, " and ");
}

std::map<TaskId, Pairing::Values>::const_iterator Pairing::first_mismatch() const {
    if (links_.empty()) return child_->tasks.end();
    return std::ranges::find_if(child_->tasks, [&](const auto& task) {
        const auto partner = parent_->tasks.find(task.first);
        return partner == parent_->tasks.end() ||
               key(task.second, &Link::child) != key(partner->second, &Link::parent);
    });
}

TaskTable Pairing::renumbered() const {
    std::multimap<std::vector<std::string_view>, TaskId> partners;
    for (const auto& [number, row] : parent_->tasks)
        partners.emplace(key(row, &Link::parent), number);
    TaskTable result{child_->owner, child_->names};
    for (const auto& [number, row] : child_->tasks) {
        const auto [first, last] = partners.equal_range(key(row, &Link::child));
        const auto count = std::distance(first, last);
        if (count == 1 && result.tasks.emplace(first->second, row).second) continue;
        throw Error{ErrorKind::refused,
                    fmt::format("--after-each pairs tasks one to one, but {} has {} with {}",
                                (count == 1 ? child_ : parent_)->owner,
                                count == 0 ? "no task" : "several tasks",
                                describe(*child_, row, &Link::child)),
                    "correct the values, rename a column that means something else in each job, "
                    "or wait for the whole array with --after"};
    }
    return result;
}

void Pairing::require_by_number() const {
    const auto task = first_mismatch();
    if (task == child_->tasks.end()) return;
    const auto partner = parent_->tasks.find(task->first);
    throw Error{
        ErrorKind::refused,
        fmt::format("--after-each cannot pair the tasks: task {} has {} in {}, but {} in {}",
                    task->first, describe(*child_, task->second, &Link::child), child_->owner,
                    partner == parent_->tasks.end()
                        ? "does not exist"
                        : describe(*parent_, partner->second, &Link::parent),
                    parent_->owner),
        "give the arrays the same order, or wait for a whole array with --after"};
}

void Pairing::require_common_values() const {
    if (is_related()) return;
    for (const std::string& name : child_->names) {
        const auto is_same = [&](const std::string& other) { return same_name(name, other); };
        if (name == line_name || std::ranges::none_of(parent_->names, is_same)) continue;
        throw Error{ErrorKind::refused,
                    fmt::format("--after-each pairs tasks by {}, but {} has none of these values",
                                in_quotes(name), parent_->owner),
                    "check the id; to pair the tasks by number, rename the column"};
    }
}

}  // namespace rmgr
