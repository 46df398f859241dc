// An executor's journal is the file that records the attempts it has accepted, and their results.
//
// The file has a fixed size that is reserved at creation, so a full disk cannot lose a result. A
// header is followed by a slot for each attempt. Each record is one line with a checksum, written
// in place and never synced: after a power loss the epoch changes, and a missing attempt counts as
// lost.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/job/attempt.hpp"
#include "exec/cgroup/layout.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

constexpr std::int64_t journal_version = 2;
// The slots hold one running attempt, and the results that the broker has not yet stored.
constexpr std::size_t journal_slots = 64;

struct JournalHeader {
    std::int64_t version = journal_version;
    std::string boot;
    CgroupLayout cgroup;

    static void fields(auto& self, auto& visit) {
        visit("version", self.version);
        visit("boot", self.boot);
        visit("cgroup", self.cgroup);
    }
};

struct Acceptance {
    AttemptKey key;
    WallTime time;
    std::string mark;  // finds the attempt's processes when there is no cgroup
    bool has_epilog = false;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("time", self.time);
        visit("mark", self.mark);
        visit("has_epilog", self.has_epilog);
    }
};

struct JournalContents {
    struct Entry {
        Acceptance accepted;
        std::optional<Result> result;  // not set if it is missing or was only partly written
        std::optional<NodeOutcome> node_outcome;
    };
    std::optional<JournalHeader> header;
    std::vector<Entry> entries;
    bool complete = false;  // no accepted attempt can be missing from `entries`
};

// Returns nothing if there is no such file. Throws a Shortage if it cannot be opened just now.
std::optional<JournalContents> read_journal(const std::string& path);
JournalContents read_journal(int file);

// Makes the executor refuse every launch that it has not yet journaled. A later read therefore
// shows every attempt that it will ever start, even if it is stopped with a launch in its socket.
void seal_journal(const std::string& path);

// The executor writes its journal through this class.
class Journal {
public:
    // Creates the file atomically. Throws.
    static UniqueFd create(const std::string& path, const JournalHeader& header);

    explicit Journal(UniqueFd file) : file_(std::move(file)) {}

    // Returns false if the attempt must not start, because the journal is full, sealed or
    // unwritable.
    [[nodiscard]] bool accept(const Acceptance& acceptance);
    // Returns false if the result cannot be written, as on a full copy-on-write file system.
    [[nodiscard]] bool record(const AttemptKey& key, Result result,
                              std::optional<NodeOutcome> node_outcome = {});
    void forget(const AttemptKey& key);
    [[nodiscard]] std::vector<AttemptKey> attempts() const;

private:
    [[nodiscard]] std::optional<std::size_t> slot_of(const std::optional<AttemptKey>& key) const;

    UniqueFd file_;
    std::array<std::optional<AttemptKey>, journal_slots> slots_;
};

}  // namespace rmgr
