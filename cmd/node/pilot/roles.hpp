// The processes of pilots, and of the workers that a nested instance has on other nodes. None is
// for users.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// A chore, as the user: one Round with a site.
int pilot_submitter_main(std::span<const std::string> arguments);

// A worker that goes by a PilotConfig and leaves nothing behind. Its argument only tells it apart
// in a list of processes.
int pilot_main(std::span<const std::string> arguments);

// Given an instance and a Borrower in JSON, tells the one of the other.
int site_registration_main(std::span<const std::string> arguments);

}  // namespace rmgr
