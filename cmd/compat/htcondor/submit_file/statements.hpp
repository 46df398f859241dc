// The statements of a submit file: definitions, `if`, `include` and `queue`.
#pragma once

#include "cmd/compat/htcondor/submit_file/macros.hpp"

namespace rmgr::compat::htcondor {

constexpr std::int64_t most_jobs = 100'000;

// What the command line of `condor_submit` adds, as statements.
struct Additions {
    Words before;
    Words before_queue;
    std::optional<std::string> queue;  // for a file that has none
};

// Calls `visit` for each job, with `macros` as they then stand.
void for_each_job(const Script& script, const Additions& additions, Macros& macros,
                  const std::function<void()>& visit);

// `queue [COUNT] [NAMES] [in|from|matching ...]`.
struct Queue {
    std::int64_t count = 1;  // for each item
    Words names{"Item"};
    struct Item {
        std::int64_t index = 0;  // before any slice was taken
        Words values;            // one for each name
    };
    std::vector<Item> items;
};
// `text` follows the word `queue`, and is expanded. A list in brackets has a line for each row.
Queue parse_queue(std::string_view text, Macros& macros);

}  // namespace rmgr::compat::htcondor
