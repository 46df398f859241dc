// Prints output that is the user's only record of something just created, such as a job's id.
#pragma once

#include <string>
#include <string_view>

#include "cmd/cli/output/print.hpp"
#include "core/job/job.hpp"

namespace rmgr::cli {

// If printing fails, the error says what was `done`, so that the user does not repeat it.
inline void print_receipt(std::string_view text, const std::string& done) {
    try {
        print(text);
    } catch (const Error& error) {
        throw Error{error.kind(), error.what(), done + " anyway"};
    }
}

inline void print_job_receipt(std::string_view text, JobId id) {
    print_receipt(text, "job " + std::to_string(id) + " was submitted");
}

}  // namespace rmgr::cli
