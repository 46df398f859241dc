// Whether the machines or the sites could ever run a job, and what its user should hear about that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/config.hpp"
#include "core/pool/pool.hpp"

namespace rmgr::control {

bool has_cpus(const Pool& pool);

// Why each site cannot run it. Not set if one can.
std::optional<std::vector<std::string>> objections_of_sites(const Request& request,
                                                            const JobSpec& spec,
                                                            const Config& config);

// For a dry run: why neither a node nor a site could ever run it, and what to do.
std::optional<std::string> why_nowhere(const JobSpec& spec, const Pool& pool, const Config& config);

// Of a --require, --prefer, --site or --nodes that no machine meets yet.
std::vector<std::string> warnings_of_terms(const Request& request, const Pool& pool);

}  // namespace rmgr::control
