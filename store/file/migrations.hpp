// Upgrades a database that an earlier version wrote to the current format.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

namespace rmgr {

class Database;

// The first script upgrades format 1 to format 2, and so on. A released script never changes.
// Anything that an earlier version could not read needs a script, even an empty one: a new column,
// but also a new state, reason or event. Change schema.cpp to match, and run tests/promises/freeze.
constexpr std::array<std::string_view, 1> migrations{R"sql(
CREATE TABLE padded_contexts (
    id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, padding BLOB,
    environment BLOB NOT NULL, umask INTEGER NOT NULL, soft_limits BLOB NOT NULL);
INSERT INTO padded_contexts
    SELECT id, hash, zeroblob(4096), environment, umask, soft_limits FROM contexts;
DROP TABLE contexts;
ALTER TABLE padded_contexts RENAME TO contexts;
CREATE INDEX contexts_by_hash ON contexts (hash);

CREATE TABLE job_variables (job INTEGER PRIMARY KEY REFERENCES jobs, content BLOB NOT NULL);
INSERT INTO job_variables SELECT id, variables FROM jobs WHERE length(variables) > 0;
UPDATE jobs SET variables = x'' WHERE id IN (SELECT job FROM job_variables);
ALTER TABLE jobs RENAME COLUMN variables TO given_variables;
ALTER TABLE jobs ADD COLUMN erased INTEGER NOT NULL DEFAULT 0;
CREATE INDEX jobs_to_erase ON jobs (CASE state WHEN 'succeeded' THEN 0 ELSE ended_at + 604800000 END)
    WHERE ended_at NOTNULL AND NOT erased;

-- Only a clean environment starts with this PATH.
ALTER TABLE jobs ADD COLUMN clean_environment INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET clean_environment = 1 WHERE profile IN (
    SELECT profiles.id FROM profiles JOIN contexts ON contexts.id = context
    WHERE instr(environment, CAST('PATH=/usr/local/bin:/usr/bin:/bin' || char(0) AS BLOB)) = 1);

CREATE TABLE scripts (id INTEGER PRIMARY KEY, hash TEXT NOT NULL, text BLOB NOT NULL);
CREATE INDEX scripts_by_hash ON scripts (hash);
CREATE TABLE task_scripts (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs, positions TEXT NOT NULL,
    script INTEGER REFERENCES scripts);
CREATE INDEX task_scripts_by_job ON task_scripts (job);
ALTER TABLE jobs ADD COLUMN script INTEGER REFERENCES scripts;
ALTER TABLE jobs ADD COLUMN script_path TEXT;
ALTER TABLE jobs ADD COLUMN script_word INTEGER;
CREATE INDEX jobs_by_script ON jobs (script) WHERE script NOTNULL;

ALTER TABLE jobs ADD COLUMN survives_oom_kill INTEGER;
UPDATE jobs SET survives_oom_kill = dialect IS 'slurm';

-- Format 1 recorded this only in words.
ALTER TABLE attempts ADD COLUMN unreachable INTEGER;
UPDATE attempts SET unreachable = 1 WHERE instr(detail, 'was unreachable');

-- In format 1 all attempts appended to one named log. A job that has begun that way continues to.
UPDATE jobs SET appends = 1
    WHERE (output NOTNULL OR error NOTNULL) AND id IN (SELECT job FROM attempts WHERE number > 1);
)sql"};

constexpr std::int64_t schema_version = 1 + std::ssize(migrations);

// Runs the scripts that the database still needs, in one transaction.
void migrate(Database& database, std::span<const std::string_view> scripts = migrations);

}  // namespace rmgr
