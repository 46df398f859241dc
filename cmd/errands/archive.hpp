// Files, folders and links over a line, with their modes and times, in constant memory.
#pragma once

#include "cmd/errands/line.hpp"

namespace rmgr {

// A link is followed only if an item names it. What is missing does not keep the rest back, and is
// thrown at the end. Returns once the other end has stored all.
void send_files(CallLine& line, std::span<const Consignment> items);

// Writes only at or below `allowed` in `folder`, and through no link. Each file appears whole.
void receive_files(CallLine& line, const std::string& folder, std::span<const std::string> allowed,
                   bool durable);

}  // namespace rmgr
