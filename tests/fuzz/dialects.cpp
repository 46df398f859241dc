// Any text, as a job file of each other system and as each of their values, is either read or
// refused.
#include "cmd/compat/common/foreign_error.hpp"
#include "cmd/compat/gridengine/job.hpp"
#include "cmd/compat/htcondor/submit_file/statements.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "cmd/compat/slurm/directives.hpp"
#include "cmd/compat/slurm/format.hpp"
#include "cmd/compat/slurm/ids.hpp"
#include "cmd/compat/slurm/job.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace rmgr;
using namespace rmgr::compat;

// Whether it was read. Any other exception is a finding.
bool attempt(const auto& read) {
    try {
        read();
        return true;
    } catch (const Error&) {
        return false;
    } catch (const ForeignError&) {
        return false;
    }
}

void read_values(const std::string& text) {
    attempt([&] { slurm::parse_time_limit(text); });
    attempt([&] { slurm::parse_memory(text); });
    attempt([&] { slurm::parse_timestamp(text, slurm::Day::next); });
    attempt([&] { slurm::expand_hosts(text); });
    attempt([&] { slurm::parse_id(text); });
    attempt([&] { slurm::path_for(text, {}); });
    attempt([&] { slurm::columns_by_letter(text); });
    attempt([&] { slurm::columns_by_name(text); });
    attempt([&] { gridengine::parse_tasks(text); });
    attempt([&] { htcondor::parse_arguments(text); });
    attempt([&] { htcondor::parse_environment(text); });
    attempt([&] { htcondor::size_in(text, mib); });
    attempt([&] { htcondor::formatted(text, 1.5); });
}

void read_submit_file(const Script& script) {
    htcondor::Macros macros{[] { return JobId{7}; }};
    int jobs = 0;
    htcondor::for_each_job(script, {}, macros, [&] {
        if (++jobs > 3) throw Error{ErrorKind::usage, "enough"};
        for (const auto& [key, definition] : macros.all()) macros.expand(definition.text);
    });
}

}  // namespace

void fuzz(const std::string& input) {
    read_values(input);
    // A submit file may name files and run a command. We are in an empty folder, and stay there.
    if (input.find_first_of("|/") != std::string::npos || input.find("ENV") != std::string::npos)
        return;
    std::optional<Script> script;
    if (!attempt([&] { script = Script::from("job", input); })) return;
    attempt([&] {
        slurm::Options options = slurm::sbatch_options();
        slurm::read_directives(*script, options, true);
    });
    attempt([&] { static_cast<void>(gridengine::Options{}.after(*script)); });
    attempt([&] { read_submit_file(*script); });
}
