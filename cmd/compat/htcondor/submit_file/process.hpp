// Translates the program and the files of one job of a submit file.
#pragma once

#include <set>

#include "cmd/compat/htcondor/job_details.hpp"
#include "cmd/compat/htcondor/submit_file/description.hpp"

namespace rmgr::compat::htcondor {

enum class Transfer : std::uint8_t { no, if_needed, yes };

struct Process {
    Words command;
    std::string input;  // Each of the three paths may be empty.
    std::string output;
    std::string error;
    Words send;
    JobDetails details;
};

// Checks each file once, however many jobs name it.
class ProcessMaker {
public:
    explicit ProcessMaker(const Description& description);

    // Throws for a universe or a key that would change the result.
    [[nodiscard]] Transfer transfer() const;
    Process make(Transfer transfer);

private:
    void take_command(Process& process, Transfer transfer);
    void take_transfers(Process& process);
    std::string readable(const std::string& name, const std::string& directory);

    const Description* description_;
    std::string submitted_in_;
    std::set<std::string> checked_;
};

}  // namespace rmgr::compat::htcondor
