// Parses the statements of a submit file: definitions, `if`, `include` and `queue`.
#pragma once

#include "cmd/compat/htcondor/macros.hpp"

namespace rmgr::compat::htcondor {

constexpr std::int64_t most_jobs = 100'000;

// The command line of `condor_submit` adds these statements.
struct Additions {
    Words before;
    Words before_queue;
    std::optional<std::string> queue;  // It is allowed only if the file has no `queue`.
};

// Calls `visit` for each job, while `macros` holds that job's definitions.
void for_each_job(const Script& script, const Additions& additions, Macros& macros,
                  const std::function<void()>& visit);

// Holds a statement `queue [COUNT] [NAMES] [in|from|matching ...]`.
struct Queue {
    std::int64_t count = 1;  // Each item makes this many jobs.
    Words names{"Item"};
    struct Item {
        std::int64_t index = 0;  // This is its index before any slice.
        Words values;            // Each name has one.
    };
    std::vector<Item> items;
};
// `text` is the expanded text after the word `queue`. A list in brackets has one line for each row.
Queue parse_queue(std::string_view text, Macros& macros);

}  // namespace rmgr::compat::htcondor
