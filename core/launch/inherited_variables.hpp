// Keeps a job from inheriting variables that describe the job which submitted it, or that name a
// folder which is gone.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

// Runs at submission, and drops the variables in which a scheduler or launcher describes the
// submitting job. It records that job's temporary folders for `without_missing_folders`.
void drop_parent_variables(std::vector<std::string>& environment);

// Sets the variables of `--env`, and protects them from `without_missing_folders`.
void set_given_variables(std::vector<std::string>& environment,
                         std::span<const std::string> entries);
// Returns true if `--env` has set this variable to a temporary folder.
bool is_given(const std::vector<std::string>& environment, std::string_view name);

// Runs on the node when a job starts. Returns nothing if the environment needs no change.
std::optional<std::vector<std::string>> without_missing_folders(
    const std::vector<std::string>& environment,
    const std::function<bool(const std::string&)>& is_missing);

}  // namespace rmgr
