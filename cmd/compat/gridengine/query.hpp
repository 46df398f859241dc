// Parses the command line of `qstat`, `qacct`, `qdel`, `qhold` and `qrls`.
#pragma once

#include "cmd/compat/common/entries.hpp"
#include "cmd/compat/common/options.hpp"

namespace rmgr::compat::gridengine {

struct Query : GivenOptions {
    // `known` is written as in a DashSyntax.
    Query(const Words& words, std::string_view known);

    Words operands;

    // Some commands take a job only with -j, and so call this.
    void refuse_operands() const;
    // Returns true if the option is absent, or if one of its patterns matches the value.
    [[nodiscard]] bool admits(std::string_view name, const std::string& value) const;
    // -q also matches the queue that the job requested, because the job may have got the default
    // one.
    [[nodiscard]] bool admits_queue(const Entry& entry) const;
};

// Finds jobs by id, or else by a name with wildcards. `others` narrows a search by name.
std::vector<JobRecord> jobs_called(Client& client, const std::string& word, Selector others);
std::string slots_of(const Entry& entry);

}  // namespace rmgr::compat::gridengine
