#include "cmd/web/answers/log_reader.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include "cmd/cli/command_line/parse.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/io/json.hpp"
#include "exec/process/self.hpp"
#include "exec/system/system.hpp"

namespace rmgr::web {

int log_reader_main(std::span<const std::string> arguments) {
    constexpr int outcome_fd = 3;
    if (arguments.size() < 2) throw Error{ErrorKind::usage, "this role is for rmgr's own use"};
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_process_name("rmgr-log-reader");
    // Only a relative RM_HOME depends on this directory, and `logs` reports it if that is not
    // found.
    std::ignore = ::chdir(arguments.front().c_str());
    LogOutcome outcome;
    try {
        const cli::Command logs = cli::logs_command();
        logs.run(cli::parse_line("logs", logs, arguments.subspan(1)).arguments);
    } catch (const Error& error) {
        outcome.failure = message::Failure::from(error);
    }
    return write_all(outcome_fd, to_json(outcome)) ? 0 : 1;
}

}  // namespace rmgr::web
