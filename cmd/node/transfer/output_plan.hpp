// A job whose outputs are known only once it has run leaves this plan in its scratch directory.
// What is fetched then follows the plan.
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
    // Each returns under its last name, or with a final slash as its contents. Not set: the files
    // at the top that are new or have changed.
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

// Notes what `plan.from` holds now.
void write_output_plan(const std::string& scratch, OutputPlan plan);
// What is to be sent home. Not set if there is no plan.
std::optional<std::vector<TransferItem>> planned_outputs(const std::string& scratch);

}  // namespace rmgr
