// Erases the environments of jobs that have ended, so that no file holds their bytes any more.
//
// SQLite's secure_delete zeroes what is deleted. It does not zero the copy that a row leaves behind
// when a page is rebuilt, so secrets are never stored where rows move: a context is padded until
// its environment lies in overflow pages, and a job's own variables are overwritten in place.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/launch/script.hpp"
#include "store/file/schema.hpp"
#include "store/store.hpp"

namespace rmgr {
namespace {

// A dialect has set these from the job's options, so a caller could not supply them again. The
// script of a job that was stored in format 1 is among its variables too.
bool describes_job(std::string_view entry) {
    return is_script_variable(entry) ||
           std::ranges::any_of(
               name_list("SLURM_SUBMIT_", "SLURM_CPUS_PER_", "SLURM_NTASKS",
                         "SLURM_NPROCS=", "SLURM_GPUS", "SLURM_MEM_PER_", "SLURM_TASKS_PER_NODE=",
                         "SLURM_OPEN_MODE=", "SLURM_OVERCOMMIT=", "SGE_O_WORKDIR=", "SGE_O_HOST="),
               [&](std::string_view start) { return entry.starts_with(start); });
}

// The tag `job` of an HTCondor job is a JSON object that lists the variables of its submit file.
// This removes that list, and adds the variables' names to `names`. Returns false if there was
// none.
bool erase_listed_variables(Database& database, std::string& text,
                            std::vector<std::string>& names) {
    const std::size_t start = text.find(R"({"directory":)");
    if (start == std::string::npos || text.find(R"("environment":[")") == std::string::npos)
        return false;
    const std::string json = text.substr(start);
    if (database.value<bool>("SELECT json_valid(?)", json) != true) return false;
    Query listed = database.query(
        "SELECT substr(value, 1, instr(value, '=') - 1) FROM json_each(?, '$.environment')", json);
    for (std::string name; listed.next(name);) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
    text.resize(start);
    text += database
                .value<std::string>(
                    "SELECT json_remove(?, '$.environment', '$.environment_base64')", json)
                .value_or("{}");
    return true;
}

// The tag `job` is a column of the job's rows if it differs between tasks.
bool erase_submit_file_variables(Database& database, JobId id) {
    std::vector<std::string> tags;
    std::vector<std::string> names;
    std::string token;
    database.query("SELECT tags, given_variables, token FROM jobs WHERE id = ?", id)
        .next(tags, names, token);
    const auto erase_in = [&](std::vector<std::string>& texts) {
        bool any = false;
        for (std::string& text : texts) any = erase_listed_variables(database, text, names) || any;
        return any;
    };
    bool any = erase_in(tags);
    std::vector<std::string> values;
    for (std::int64_t first = 0;
         database
             .query("SELECT first_row, content FROM row_chunks WHERE token = ? AND first_row > ?"
                    " ORDER BY first_row LIMIT 1",
                    token, first)
             .next(first, values);) {
        if (!erase_in(values)) continue;
        any = true;
        database.run("UPDATE row_chunks SET content = ? WHERE token = ? AND first_row = ?", values,
                     token, first);
    }
    if (any)
        database.run("UPDATE jobs SET tags = ?, given_variables = ? WHERE id = ?", tags, names, id);
    return any;
}

}  // namespace

std::optional<WallTime> Store::next_erasure(WallTime from) {
    static const std::string sql = fmt::format(
        "SELECT {0} FROM jobs INDEXED BY jobs_to_erase WHERE ended_at NOTNULL AND NOT erased"
        " AND {0} >= ? ORDER BY {0} LIMIT 1",
        erasure_time);
    return database_.value<WallTime>(sql, from);
}

std::int64_t Store::profile_with(std::int64_t profile,
                                 const std::vector<std::string>& environment) {
    static const std::string sql =
        fmt::format("SELECT context, {} FROM profiles WHERE id = ?", columns<Request>());
    ContextId id = 0;
    Request request;
    database_.query(sql, profile).next(id, request);
    Context changed = context(id);
    std::vector<std::string> kept = std::exchange(changed.environment, environment);
    std::erase_if(changed.environment, describes_job);
    std::ranges::copy_if(kept, std::back_inserter(changed.environment), describes_job);
    return share_profile(share_context(changed), request);
}

std::int64_t Store::erase_environments(WallTime now, std::int64_t most) {
    struct Due {
        JobId id = 0;
        std::int64_t profile = 0;
        bool has_variables = false;
        bool has_submit_file = false;
    };
    static const std::string sql = fmt::format(
        "SELECT id, profile, id IN (SELECT job FROM job_variables), dialect IS 'htcondor'"
        " FROM jobs INDEXED BY jobs_to_erase WHERE ended_at NOTNULL AND NOT erased AND {} <= ?"
        " AND id NOT IN (SELECT job FROM notifications) LIMIT ?",
        erasure_time);
    std::vector<Due> all;
    {
        Query query = database_.query(sql, now, most);
        for (Due due; query.next(due.id, due.profile, due.has_variables, due.has_submit_file);)
            all.push_back(due);
    }
    if (all.empty()) return 0;
    database_.begin();
    std::map<std::int64_t, std::int64_t> replacements;
    for (const Due& due : all) {
        const auto [replacement, fresh] = replacements.try_emplace(due.profile);
        if (fresh) replacement->second = profile_with(due.profile, {});
        database_.run("UPDATE jobs SET erased = 1, profile = ? WHERE id = ?", replacement->second,
                      due.id);
        if (due.has_variables) {
            database_.run(
                "UPDATE job_variables SET content = zeroblob(length(content)) WHERE job = ?",
                due.id);
        }
        if ((due.has_submit_file && erase_submit_file_variables(database_, due.id)) ||
            due.has_variables)
            log_holds_erased_ = true;
    }
    for (const auto& [profile, replacement] : replacements) drop_profile_if_unused(profile);
    return std::ssize(all);
}

void Store::replace_environment(JobId id, const std::vector<std::string>& environment) {
    database_.begin();
    const std::int64_t old =
        database_.value<std::int64_t>("SELECT profile FROM jobs WHERE id = ?", id).value_or(0);
    database_.run("UPDATE jobs SET erased = 0, profile = ? WHERE id = ?",
                  profile_with(old, environment), id);
    drop_profile_if_unused(old);
}

void Store::clear_log() {
    if (log_holds_erased_) log_holds_erased_ = !database_.truncate_log();
}

}  // namespace rmgr
