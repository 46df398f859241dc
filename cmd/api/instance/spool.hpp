// The folder in which each executor has a socket and a journal, both under its name.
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

    // Creates the folder if need be, and waits until no other worker uses it. Throws.
    [[nodiscard]] UniqueFd lock() const;
    // Throws, because an executor that is overlooked could have its job started again.
    [[nodiscard]] std::set<std::string> executors() const;
    // Those that are alive, by name.
    [[nodiscard]] std::map<std::string, Process> running_executors() const;
    // Whether the files of one that is alive were deleted, so that no new worker could reach it.
    [[nodiscard]] bool has_lost_an_executor() const;
    void remove(const std::string& name) const;

    // Keeps a journal that cannot be trusted for inspection, and so changes the epoch.
    void set_aside(const std::string& name);
    // See WorkerHello.
    [[nodiscard]] std::string epoch() const;

private:
    std::string folder_;
    bool unmoved_damage_ = false;
};

}  // namespace rmgr
