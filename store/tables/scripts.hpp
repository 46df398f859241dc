// The texts of jobs' scripts. Equal texts are stored once, for as long as any job names them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/storage/tables.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class Scripts final : public ScriptTable {
public:
    explicit Scripts(Database& database) : database_(&database) {}

    ScriptId share(const std::string& text) override;
    std::string text(ScriptId id) override;

    void assign(JobId job, std::optional<ScriptId> script) override;
    void assign(JobId job, const TaskScript& tasks) override;
    std::vector<TaskScript> of_tasks(JobId job) override;
    bool was_resubmitted(JobId job) override;

private:
    Database* database_;
};

}  // namespace rmgr
