// How root starts a shared instance: through systemd where it has the units, and otherwise
// directly.
#pragma once

#include <string>
#include <vector>

#include "cmd/api/instance/instance.hpp"

namespace rmgr {

constexpr const char* broker_unit = "rmgr.service";
constexpr const char* jobs_unit = "rmgr-jobs.service";

std::string unit_path(const char* unit);
bool is_run_by_systemd(const Instance& instance);
// Throws unless it succeeds.
void systemctl(const std::vector<std::string>& words);

// Both return once the broker answers, or throw why it did not start.
void start_service(const Instance& instance);
// Ends the worker of a machine that has joined a pool. Its jobs run on. False if none was running.
bool stop_worker(const Instance& instance);
void restart_service(const Instance& instance);

}  // namespace rmgr
