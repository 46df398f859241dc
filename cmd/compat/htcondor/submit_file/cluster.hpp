// Translates the jobs of a submit file into one job. Several jobs become an array that starts at 0.
#pragma once

#include "cmd/compat/common/translation.hpp"
#include "cmd/compat/htcondor/submit_file/statements.hpp"

namespace rmgr::compat::htcondor {

Translation translate_cluster(TargetInstance& target, const Script& script,
                              const Additions& additions);

}  // namespace rmgr::compat::htcondor
