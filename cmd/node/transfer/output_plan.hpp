// A job whose outputs are known only after it has run leaves an output plan in its scratch
// directory. Stage-out then follows that plan.
#pragma once

#include <optional>

#include "core/launch/transfer_list.hpp"

namespace rmgr {

struct OutputPlan {
    struct Renaming {
        std::string name;
        std::string path;  // absolute

        static void fields(auto& self, auto& visit) {
            visit("name", self.name);
            visit("path", self.path);
        }
    };

    std::string from;  // the folder that the job works in
    std::string to;    // where its outputs belong
    std::string home;  // the job's directory, which every output lies below
    // Each named output is fetched under its base name, or as its contents if it ends in a slash.
    // If this is not set, the new and changed files at the top level are fetched.
    std::optional<std::vector<std::string>> named;
    std::vector<Renaming> renamings;
    bool only_on_success = false;
    std::vector<std::string> at_start;

    static void fields(auto& self, auto& visit) {
        visit("from", self.from);
        visit("to", self.to);
        visit("home", self.home);
        visit("named", self.named);
        visit("renamings", self.renamings);
        visit("only_on_success", self.only_on_success);
        visit("at_start", self.at_start);
    }
};

// Also records the files that `plan.from` holds now, to find the changed ones later.
void write_output_plan(const std::string& scratch, OutputPlan plan);
// Returns the items to stage out, or nothing if there is no plan.
std::optional<std::vector<TransferItem>> planned_outputs(const std::string& scratch);

}  // namespace rmgr
