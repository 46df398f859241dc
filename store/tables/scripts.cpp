#include "store/tables/scripts.hpp"

#include "core/base/hash.hpp"

namespace rmgr {

ScriptId Scripts::share(const std::string& text) {
    const std::string hash = fingerprint(text);
    if (const auto id = database_->value<ScriptId>(
            "SELECT id FROM scripts WHERE hash = ? AND text = CAST(? AS BLOB)", hash, text))
        return *id;
    database_->write("INSERT INTO scripts (hash, text) VALUES (?, CAST(? AS BLOB))", hash, text);
    return database_->last_rowid();
}

std::string Scripts::text(ScriptId id) {
    return database_->value<std::string>("SELECT text FROM scripts WHERE id = ?", id).value_or("");
}

void Scripts::assign(JobId job, std::optional<ScriptId> script) {
    const auto old = database_->value<ScriptId>("SELECT script FROM jobs WHERE id = ?", job);
    std::vector<TaskScript> replaced = of_tasks(job);
    if (old == script && replaced.empty()) return;
    replaced.push_back({.script = old});
    database_->write("UPDATE jobs SET script = ? WHERE id = ?", script, job);
    database_->run("DELETE FROM task_scripts WHERE job = ?", job);
    for (const TaskScript& tasks : replaced) {
        database_->run(
            "DELETE FROM scripts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE script = "
            "?1)"
            " AND NOT EXISTS (SELECT 1 FROM task_scripts WHERE script = ?1)",
            tasks.script);
    }
}

void Scripts::assign(JobId job, const TaskScript& tasks) {
    database_->write("INSERT INTO task_scripts (job, positions, script) VALUES (?, ?, ?)", job,
                     tasks);
}

std::vector<TaskScript> Scripts::of_tasks(JobId job) {
    return rows_of<TaskScript>(*database_, "task_scripts WHERE job = ? ORDER BY id DESC", job);
}

// The range of ids keeps the retry of a long pipeline from scanning every later job.
bool Scripts::was_resubmitted(JobId job) {
    return database_
        ->value<JobId>(
            "SELECT later.id FROM jobs AS own JOIN jobs AS later"
            " ON later.id > own.id AND later.id <= own.id + 1000 WHERE own.id = ?"
            " AND later.script_path = own.script_path AND later.user = own.user"
            " AND later.script != own.script LIMIT 1",
            job)
        .has_value();
}

}  // namespace rmgr
