// The pilot submitter is a system task that lists, submits and cancels one user's pilots at one
// site. It runs as that user.
#pragma once

#include <span>
#include <string>

namespace rmgr {

int pilot_submitter_main(std::span<const std::string> arguments);

// The submitter runs this at a site that is another rmgr instance, to tell that instance about us.
int site_registration_main(std::span<const std::string> arguments);

}  // namespace rmgr
