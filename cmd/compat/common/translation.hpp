// A translation is the job that a dialect makes of another system's script. This file also submits
// it.
#pragma once

#include <functional>

#include "cmd/cli/submit/submission.hpp"
#include "cmd/compat/common/script.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::compat {

struct Translation {
    Translation(TargetInstance& where, std::string_view dialect);

    TargetInstance* target;
    JobOptions options;  // Braces in its command are placeholders.
    TaskRows rows;
    std::optional<ScriptCopy> copy;
    std::vector<message::OwnRequest> own_requests;
    std::optional<JobId> id;  // It is set if the job's text depends on its id.
    // This runs after our own options have been applied, to fill in what depends on them.
    std::function<void(JobSpec&)> finish;
    // The first runs before the job is sent, and the second after it has been stored.
    std::function<void()> before_sending;
    std::function<void(JobId)> announce;

    JobSpec& spec() { return options.spec; }
    Request& request() { return options.spec.request; }
    void ignore(std::string_view what, std::string_view why = "rmgr has no equivalent");
    void tag(std::string_view name, std::string_view value);
    void set(std::string_view variable, std::string_view value);
    // Makes the job run a copy of the script, with `interpreter` unless that is empty.
    void run_script(const Script& script, Words command, const Words& interpreter = {});

    // Records as ignored the first line after the offset `from` that starts with `marker`.
    void ignore_line(const Script& script, std::string_view marker, std::string_view why,
                     std::size_t from = 0);
    // Each of these records the option as ignored if its value is unknown here. `what` is the
    // option as it was written.
    void choose_queue(std::string_view names, std::string_view what);
    void choose_account(std::string_view name, std::string_view what);
    void choose_gpu_model(std::string_view model, std::string_view what);
    void use(std::string_view resource, std::int64_t count, std::string_view what);
    void require(std::string_view expression);
    // Restricts the job to these hosts, or with `avoids` to all others.
    void require_hosts(const Words& hosts, bool avoids);
    // Returns the fewest nodes that hold this many tasks, or 1 if the pool has too few.
    [[nodiscard]] std::int64_t nodes_for(std::int64_t tasks, std::int64_t cpus_each) const;
};

// A job gets this environment if the submitter's is not passed on.
Words login_environment();
// An entry such as `B=1` is set as given. A bare name such as `A` takes its value from our
// environment.
void export_variables(Translation& translation, const Words& entries);

// `flags` are our own options, in the order in which they are applied to the translation.
cli::PreparedJob submission_of(Translation& translation, std::span<const Arguments> flags = {});

// Prints what the job would be, and returns the exit code.
int dry_run(TargetInstance& target, Translation job, bool json,
            std::span<const Arguments> flags = {});

using Translate = std::function<Translation()>;
struct Accepted {
    JobId id = 0;
    JobSpec spec;
    Words warnings;
};
Accepted submit(TargetInstance& target, const Translate& translate,
                std::span<const Arguments> flags = {});

}  // namespace rmgr::compat
