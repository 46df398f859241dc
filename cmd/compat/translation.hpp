// What a dialect makes of a foreign job, and its way to the broker.
#pragma once

#include <functional>

#include "cmd/cli/submit/submission.hpp"
#include "cmd/compat/script.hpp"
#include "cmd/compat/venue.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::compat {

struct Translation {
    Translation(Venue& where, std::string_view dialect);

    Venue* venue;
    JobOptions options;  // with the command, whose braces are placeholders
    TaskRows rows;
    std::optional<ScriptCopy> copy;  // of its script
    std::vector<message::OwnRequest> own_requests;
    std::optional<JobId> id;  // set if the job's text depends on it
    // Fills in what depends on our own options, which are laid over these.
    std::function<void(JobSpec&)> finish;
    // Called before the job is sent, and with its id once it is stored.
    std::function<void()> before_sending;
    std::function<void(JobId)> announce;

    JobSpec& spec() { return options.spec; }
    Request& request() { return options.spec.request; }
    void ignore(std::string_view what, std::string_view why = "it has no counterpart here");
    void tag(std::string_view name, std::string_view value);
    void set(std::string_view variable, std::string_view value);
    // The job runs a copy of the script, with `interpreter` unless that is empty.
    void run_script(const Script& script, Words command, const Words& interpreter = {});

    // Lists as ignored the first line, past so many bytes, that starts with `marker`.
    void pass_over(const Script& script, std::string_view marker, std::string_view why,
                   std::size_t from = 0);
    // Each of these lists as ignored what is not known here. `what` is the option, as it was
    // written.
    void choose_queue(std::string_view names, std::string_view what);
    void choose_account(std::string_view name, std::string_view what);
    void choose_gpu_model(std::string_view model, std::string_view what);
    void use(std::string_view resource, std::int64_t count, std::string_view what);
    void require(std::string_view expression);
    // It is to run only on these, or with `avoids` only on others.
    void require_hosts(const Words& hosts, bool avoids);
    // The fewest nodes that hold so many tasks, or 1 if the pool has too few.
    [[nodiscard]] std::int64_t nodes_for(std::int64_t tasks, std::int64_t cpus_each) const;
};

// What a job gets where the submitter's environment is not passed on.
Words login_environment();
// `A,B=1`: the first takes its value from our environment, if it has one there.
void export_variables(Translation& translation, const Words& entries);

// `flags` are our own options, in the order that they are laid over the translation.
cli::Submission submission_of(Translation& translation, std::span<const Arguments> flags = {});

// Prints what the job would be, and returns the exit code.
int dry_run(Venue& venue, Translation job, bool json, std::span<const Arguments> flags = {});

using Translate = std::function<Translation()>;
struct Accepted {
    JobId id = 0;
    JobSpec spec;
    Words warnings;
};
Accepted submit(Venue& venue, const Translate& translate, std::span<const Arguments> flags = {});

}  // namespace rmgr::compat
