// The files that are copied to and from the scratch directory of one attempt.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// A file with this prefix is never copied with its folder.
constexpr std::string_view own_file_prefix = ".rmgr-";
// The file of --input gets this name on a machine that cannot see the original.
constexpr std::string_view sent_input_name = ".rmgr-input";
// This file in the scratch directory holds the fingerprints of sent files that may be fetched back.
constexpr std::string_view sent_list_name = ".rmgr-sent";
// This one holds the fingerprints that the originals of those files had.
constexpr std::string_view originals_list_name = ".rmgr-originals";

struct TransferItem {
    std::string from;             // This is an absolute path on the submitting machine.
    std::string name;             // This is its path in the scratch directory.
    bool returns = false;         // Part of it is fetched back to the same place.
    bool may_be_missing = false;  // The job's script may be missing, because the job has a copy.

    static void fields(auto& self, auto& visit) {
        visit("from", self.from);
        visit("name", self.name);
        visit("returns", self.returns);
        visit("may_be_missing", self.may_be_missing);
    }
};

struct TransferList {
    std::string home;  // This is the job's working directory.
    std::vector<TransferItem> send;
    std::vector<std::string> fetch;  // They are relative to both `home` and the scratch directory.
    std::vector<std::string> logs;   // Fetched files must not replace these absolute paths.
    // A fetched file may replace only the file that was sent, and only if that has not changed.
    bool protects_home = false;

    static void fields(auto& self, auto& visit) {
        visit("logs", self.logs);
        visit("home", self.home);
        visit("send", self.send);
        visit("fetch", self.fetch);
        visit("protects_home", self.protects_home);
    }
};

// A file inside the job's directory keeps its relative path, and any other file keeps only its base
// name. Throws a usage error if two names collide, or if a path to fetch leaves that directory.
TransferList transfer_list_of(const JobSpec& spec, std::optional<JobId> job, TaskId task,
                              std::span<const std::string> values);

}  // namespace rmgr
