// How any rmgr process reports to its user: one line on standard error, and an exit code.
#pragma once

#include <exception>
#include <string_view>

namespace rmgr {

constexpr int exit_done = 0;
constexpr int exit_refused = 1;
constexpr int exit_usage = 2;
constexpr int exit_unreachable = 3;
constexpr int exit_timeout = 124;
constexpr int exit_run_failure = 125;

// Prints one line on standard error, after the program's name.
void note(std::string_view message);

// Prints one line, and returns the exit code for that kind of failure.
int report_failure(const std::exception& failure);

}  // namespace rmgr
