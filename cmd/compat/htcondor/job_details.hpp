// The details that each job of a submit file carries in its tag `job`. The starter, the event log
// writer and `condor_q` read them.
#pragma once

#include "cmd/compat/common/script.hpp"
#include "cmd/node/transfer/output_plan.hpp"

namespace rmgr::compat::htcondor {

// All paths are absolute.
struct JobDetails {
    std::string directory;
    // The command is padded to the longest, so this is its real length.
    std::int64_t word_count = 0;
    std::optional<std::string> log;
    Words environment;
    Words attributes;  // Each has the form NAME = EXPRESSION.

    // The remaining fields apply only in a scratch directory.
    bool sends_program = false;
    bool keeps_paths = false;
    Words inputs;  // A final slash means the contents of a folder.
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
