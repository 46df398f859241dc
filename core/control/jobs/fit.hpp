// Tells whether the machines or the sites could ever run a job, and words the warnings for its
// user.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/config.hpp"
#include "core/pool/pool.hpp"

namespace rmgr::control {

bool has_cpus(const Pool& pool);

// Says why each site cannot run the job. The result is not set if a site can.
std::optional<std::vector<std::string>> site_objections(const Request& request, const JobSpec& spec,
                                                        const Config& config);

// Says, for a dry run, why neither a node nor a site could ever run the job, and what to do.
std::optional<std::string> why_never_fits(const JobSpec& spec, const Pool& pool,
                                          const Config& config);

// Warns of a --require, --prefer, --site or --nodes that no machine meets yet.
std::vector<std::string> constraint_warnings(const Request& request, const Pool& pool);

}  // namespace rmgr::control
