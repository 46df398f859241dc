// The spool is the folder in which each executor has a socket and a journal under its name.
#pragma once

#include <map>
#include <set>
#include <string>

#include "exec/process/processes.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class Spool {
public:
    explicit Spool(std::string folder) : folder_(std::move(folder)) {}

    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] std::string socket(const std::string& name) const;
    [[nodiscard]] std::string journal(const std::string& name) const;

    // Creates the folder if it is missing, and waits until no other worker uses it. Throws.
    [[nodiscard]] UniqueFd lock() const;
    // Lists the executors that have files here. Throws if it cannot, because the job of an
    // overlooked executor could be started twice.
    [[nodiscard]] std::set<std::string> executors() const;
    // Finds the processes of the executors that are alive, by name.
    [[nodiscard]] std::map<std::string, Process> running_executors() const;
    // Returns true if a running executor's files were deleted, so that no new worker could reach
    // it.
    [[nodiscard]] bool has_lost_an_executor() const;
    void remove(const std::string& name) const;

    // Moves a damaged journal aside for inspection, which changes the epoch.
    void set_aside(const std::string& name);
    // Identifies this boot and this folder. WorkerHello explains how the broker uses it.
    [[nodiscard]] std::string epoch() const;

private:
    std::string folder_;
    bool unmoved_damage_ = false;
};

}  // namespace rmgr
