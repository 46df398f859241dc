// The files that travel to and from one attempt's scratch directory.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

// What is named so never travels with its folder.
constexpr std::string_view own_file_prefix = ".rmgr-";
// Where the file of --input lands, on a machine that cannot see it.
constexpr std::string_view sent_input_name = ".rmgr-input";
// Where the scratch directory keeps the Fingerprints of what returns.
constexpr std::string_view sent_list_name = ".rmgr-sent";

struct TransferItem {
    std::string from;             // absolute, on the machine that the job was submitted from
    std::string name;             // in the scratch directory
    bool returns = false;         // some of it is fetched to where it came from
    bool may_be_missing = false;  // it is the job's script, of which the job has a copy

    static void fields(auto& self, auto& visit) {
        visit("from", self.from);
        visit("name", self.name);
        visit("returns", self.returns);
        visit("may_be_missing", self.may_be_missing);
    }
};

struct TransferList {
    std::string home;  // the job's directory
    std::vector<TransferItem> send;
    std::vector<std::string> fetch;  // below `home`, and below the scratch directory
    std::vector<std::string> logs;   // absolute; what is fetched must not replace them

    static void fields(auto& self, auto& visit) {
        visit("logs", self.logs);
        visit("home", self.home);
        visit("send", self.send);
        visit("fetch", self.fetch);
    }
};

// What is sent from inside the job's directory keeps its place there, and all else goes by its last
// name. Throws a usage error if two would clash, or if one to fetch leads out of that directory.
TransferList transfer_list_of(const JobSpec& spec, std::optional<JobId> job, TaskId task,
                              std::span<const std::string> values);

}  // namespace rmgr
