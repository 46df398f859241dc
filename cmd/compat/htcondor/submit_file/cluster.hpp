// The jobs of a submit file become one job of ours: an array from 0 up, if there are several.
#pragma once

#include "cmd/compat/htcondor/submit_file/statements.hpp"
#include "cmd/compat/translation.hpp"

namespace rmgr::compat::htcondor {

Translation translate_cluster(Venue& venue, const Script& script, const Additions& additions);

}  // namespace rmgr::compat::htcondor
