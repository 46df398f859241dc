// Starts and stops a shared instance: through systemd if its units are installed, or else directly.
#pragma once

#include <string>
#include <vector>

#include "cmd/api/instance/instance.hpp"

namespace rmgr {

constexpr const char* broker_unit = "rmgr.service";
constexpr const char* jobs_unit = "rmgr-jobs.service";

std::string unit_path(const char* unit);
bool is_run_by_systemd(const Instance& instance);
// Throws if the command fails.
void systemctl(const std::vector<std::string>& words);

// This and `restart_service` return once the broker answers, or throw the reason why it did not
// start.
void start_service(const Instance& instance);
// Stops the worker of a machine that has joined a pool, while its jobs keep running. Returns false
// if no worker was running.
bool stop_worker(const Instance& instance);
void restart_service(const Instance& instance);

}  // namespace rmgr
