// The texts of jobs' scripts. Equal texts are stored once, for as long as any job names them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/file/database.hpp"

namespace rmgr {

using ScriptId = std::int64_t;

// Tasks that were retried while others of their array still waited, and so have another text.
struct TaskScript {
    RangeSet positions;
    std::optional<ScriptId> script;  // not set: they read the file

    static void fields(auto& self, auto& visit) {
        visit("positions", self.positions);
        visit("script", self.script);
    }
};

class Scripts {
public:
    explicit Scripts(Database& database) : database_(&database) {}

    ScriptId share(const std::string& text);
    std::string text(ScriptId id);

    // Gives every task of the job this text. Texts that no job has any more are deleted.
    void assign(JobId job, std::optional<ScriptId> script);
    void assign(JobId job, const TaskScript& tasks);
    // The latest comes first.
    std::vector<TaskScript> of_tasks(JobId job);

private:
    Database* database_;
};

}  // namespace rmgr
