// Sends files, folders and links over a routed connection, with their modes and times, in constant
// memory.
#pragma once

#include <map>

#include "cmd/client/routed_connection.hpp"

namespace rmgr {

// These are sorted hashes of files' names and states. A file whose hash is here has not changed.
using Fingerprints = std::vector<std::size_t>;

// What is remembered of the files in a scratch directory that may be fetched back.
struct SentFiles {
    Fingerprints untouched;
    std::map<std::size_t, std::size_t> originals;  // Their fingerprints, by the hash of the name.
};

// Sends the items except the `untouched` files, and returns once the other end has stored them. A
// link is followed only if an item names it. A missing item is thrown as an Error after all others
// are sent.
void send_files(RoutedConnection& connection, std::span<const TransferItem> items,
                const SentFiles& sent = {});

// Writes each file atomically, only at or below the paths that `wanted` fetches, and never through
// a link. It skips the job's logs, and refuses a new link on the path to a log or to a sent file,
// because that link would be followed later. Returns the fingerprints of the files that are to be
// fetched later. If `wanted` protects a file, the new one is stored beside it, and an Error is
// thrown at the end.
SentFiles receive_files(RoutedConnection& connection, const TransferList& wanted, bool durable);

}  // namespace rmgr
