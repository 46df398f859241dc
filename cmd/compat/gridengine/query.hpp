// What `qstat`, `qacct`, `qdel`, `qhold` and `qrls` have in common.
#pragma once

#include "cmd/compat/entries.hpp"
#include "cmd/compat/options.hpp"

namespace rmgr::compat::gridengine {

struct Query : GivenOptions {
    // `known` is written as in a DashSyntax.
    Query(const Words& words, std::string_view known);

    Words operands;

    // For the commands that name a job only with -j.
    void refuse_operands() const;
    // Without the option, anything does. Its items may have wildcards.
    [[nodiscard]] bool admits(std::string_view name, const std::string& value) const;
    // -q finds a job by the queue that it named too, which it may have fallen back from.
    [[nodiscard]] bool admits_queue(const Entry& entry) const;
};

// By id, or else by name with wildcards. `others` narrows a search by name.
std::vector<JobRecord> jobs_called(Client& client, const std::string& word, Selector others);
std::string slots_of(const Entry& entry);

}  // namespace rmgr::compat::gridengine
