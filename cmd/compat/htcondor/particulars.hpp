// What each job of a file carries in its tag `job`, for the starter, the watcher and `condor_q`.
#pragma once

#include "cmd/compat/script.hpp"
#include "cmd/node/transfer/output_plan.hpp"

namespace rmgr::compat::htcondor {

// All paths are absolute.
struct Particulars {
    std::string directory;
    std::int64_t word_count = 0;  // of the command, which is padded to the length of the longest
    std::optional<std::string> log;
    Words environment;
    Words attributes;  // NAME = EXPRESSION

    // These count only in a scratch directory.
    bool sends_program = false;
    bool keeps_paths = false;
    Words inputs;  // a final slash stands for the contents of a folder
    std::optional<Words> outputs;
    std::vector<OutputPlan::Renaming> renamings;

    static void fields(auto& self, auto& visit) {
        visit("directory", self.directory);
        visit("word_count", self.word_count);
        visit("log", self.log);
        visit("environment", self.environment);
        visit("attributes", self.attributes);
        visit("sends_program", self.sends_program);
        visit("keeps_paths", self.keeps_paths);
        visit("inputs", self.inputs);
        visit("outputs", self.outputs);
        visit("renamings", self.renamings);
    }
};

}  // namespace rmgr::compat::htcondor
