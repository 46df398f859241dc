// The environment that a job takes from its submitter.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

constexpr std::string_view clean_path = "PATH=/usr/local/bin:/usr/bin:/bin";

// `given` holds the values of --env, and `clean` is --clean-env.
std::vector<std::string> job_environment(std::vector<std::string> inherited,
                                         const std::vector<std::string>& given, bool clean);

}  // namespace rmgr
