// Files, folders and links over a line, with their modes and times, in constant memory.
#pragma once

#include "cmd/client/routed_connection.hpp"

namespace rmgr {

// Hashes of files' names and states, sorted. A file that still has one has not been touched.
using Fingerprints = std::vector<std::size_t>;

// A link is followed only if an item names it. What is missing does not keep the rest back, and is
// thrown at the end. Returns once the other end has stored all but the `untouched`.
void send_files(RoutedConnection& connection, std::span<const TransferItem> items,
                const Fingerprints& untouched = {});

// Writes only at or below what `wanted` fetches, and through no link. Each file appears whole. It
// leaves the logs alone, and refuses a new link where one would be followed: on the way to a log,
// or to what is sent. Returns the fingerprints of what is to return.
Fingerprints receive_files(RoutedConnection& connection, const TransferList& wanted, bool durable);

}  // namespace rmgr
