// What `qstat`, `qacct`, `qdel`, `qhold` and `qrls` have in common.
#pragma once

#include <map>

#include "cmd/compat/jobs.hpp"

namespace rmgr::compat::gridengine {

struct Query {
    // Each list has spaces between its names. Those of `optional` take the next word if it is no
    // option.
    Query(const Words& words, std::string_view flags, std::string_view valued,
          std::string_view optional = {});

    std::map<std::string, Words, std::less<>> options;  // with the items of their values
    Words operands;

    [[nodiscard]] bool has(std::string_view name) const { return options.contains(name); }
    [[nodiscard]] Words items(std::string_view name) const;
    // Without the option, anything does. Its items may have wildcards.
    [[nodiscard]] bool admits(std::string_view name, const std::string& value) const;
    // -q finds a job by the queue that it named too, which it may have fallen back from.
    [[nodiscard]] bool admits_queue(const Entry& entry) const;
};

// By id, or else by name with wildcards. `others` narrows a search by name.
std::vector<JobRecord> jobs_called(Client& client, const std::string& word, Selector others);
std::string slots_of(const Entry& entry);

}  // namespace rmgr::compat::gridengine
