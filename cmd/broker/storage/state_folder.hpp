// Checks that the state folder is still in its place and can be written. The broker has its
// database open, so it would not notice otherwise, and would start jobs that can have no log or
// journal.
#pragma once

#include <optional>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class StateFolder {
public:
    // The database must exist.
    explicit StateFolder(const Instance& instance);

    // This is cheap enough for every batch.
    void check() { problem_ = find_problem(); }
    [[nodiscard]] const std::optional<Error>& problem() const { return problem_; }
    // Tells whether the database is no longer at its path, so that another broker would not find
    // it.
    [[nodiscard]] bool is_lost() const;
    [[nodiscard]] bool is_deleted() const;

private:
    [[nodiscard]] std::optional<Error> find_problem() const;

    Instance instance_;
    UniqueFd database_;
    std::optional<Error> problem_;
};

}  // namespace rmgr
