// Turns what the user typed into a checked job, and sends it to the broker.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/options/job_options.hpp"
#include "cmd/api/rows/rows.hpp"
#include "cmd/cli/command.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/program.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

struct Draft {
    JobOptions options;  // with a whole `spec`, unnamed unless the user named it
    TaskRows rows;
    std::optional<ScriptCopy> script;
};

// Applies a script's directives, then the flags, then a job's own options, and checks what the job
// will need. It reads each program once, and needs a broker only for --after-each.
class JobMaker {
public:
    JobMaker(const Arguments& flags, Purpose purpose);

    [[nodiscard]] const JobOptions& defaults() const { return defaults_; }
    // Throws if the job could not start.
    Draft make(std::vector<std::string> command, bool shell, const Arguments& own = {});
    // Makes the next job read its program again.
    void forget_programs() { scripts_.clear(); }

private:
    struct Script {
        Program program;
        std::vector<Arguments> directives;
        bool is_text = false;
    };
    const Script* look_up(const std::string& word, const JobOptions& options,
                          const std::string& cwd);

    const Arguments* flags_;
    Purpose purpose_;
    JobOptions defaults_;
    std::map<std::vector<std::string>, Script> scripts_;  // by PATH, directory and word
};

struct PreparedJob {
    message::Submit request;
    TaskRows rows;
};
PreparedJob make_submission(Draft draft, const Instance& instance);
// This overload takes the command line of `submit` or `run`.
PreparedJob make_submission(const Arguments& arguments, Purpose purpose, const Instance& instance);
// Sends the job and its rows, and repeats all of it if the connection is lost.
message::Submitted send(Client& client, const PreparedJob& submission);

}  // namespace rmgr::cli
