// Output that is the only record of something that has just been made.
#pragma once

#include <string>
#include <string_view>

#include "cmd/cli/output/print.hpp"
#include "core/job/job.hpp"

namespace rmgr::cli {

// If it cannot be printed, the error says what was `done`, so that nobody does it a second time.
inline void print_receipt(std::string_view text, const std::string& done) {
    try {
        print(text);
    } catch (const Error& error) {
        throw Error{error.kind(), error.what(), done + " even so"};
    }
}

inline void print_job_receipt(std::string_view text, JobId id) {
    print_receipt(text, "job " + std::to_string(id) + " was submitted");
}

}  // namespace rmgr::cli
