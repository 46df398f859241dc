#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/job_text.hpp"
#include "cmd/cli/view/log_file.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

// inotify misses writes from other machines, and a user may have no watches left.
constexpr int recheck_ms = 1000;

bool is_waiting(const JobRecord& job) {
    return job.state == JobState::held || job.state == JobState::pending;
}

// Returns once the job has a process or has ended. Until then its log may be missing, or hold what
// an earlier job wrote.
JobRecord await_launch(Client& client, JobId id) {
    message::Events next_change{.ids = {id}, .wait = true};
    for (int pause_ms = 1;;) {
        JobRecord job = fetch_job(client, id);
        if (has_ended(job.state)) return job;
        if (is_waiting(job)) {
            if (next_change.after == 0) {
                note(fmt::format("job {} is {}; its output will follow", id, name_of(job.state)));
            }
            next_change.after = client.call(next_change).cursor;
            continue;
        }
        const auto progress = client.call(message::Inspect{id}).progress;
        if (progress && progress->pid) return job;
        // No event marks the moment, which normally comes within a millisecond.
        ::poll(nullptr, 0, pause_ms);
        pause_ms = std::min(pause_ms * 2, recheck_ms);
    }
}

// Prints the log as it grows. False if the connection is lost before the job ends.
bool follow_until_ended(Client& client, JobId id, LogFile& log, int watcher) {
    client.send(message::Wait{{id}});
    for (;;) {
        log.print_new();
        std::array<pollfd, 2> sources{{{client.link().fd(), POLLIN}, {watcher, POLLIN}}};
        ::poll(sources.data(), sources.size(), recheck_ms);
        if (sources[1].revents != 0) read_all(watcher);
        if (sources[0].revents == 0) continue;
        const bool connected = client.link().fill();
        while (const auto frame = client.next()) {
            if (frame->is<message::WaitNews>() && frame->as<message::WaitNews>().remaining == 0) {
                return true;
            }
        }
        if (!connected) return false;
    }
}

void follow(Client& client, JobId id, LogFile& log, const std::string& path) {
    const UniqueFd watcher{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    ::inotify_add_watch(watcher.get(), path.c_str(), IN_MODIFY);
    while (!follow_until_ended(client, id, log, watcher.get())) {
        log.print_new();
        client.reconnect();
    }
}

int logs(const Arguments& arguments) {
    const JobId id = sole_job_id(arguments);
    const auto lines = count_option(arguments, "lines");
    const bool following = arguments.has("follow");
    Client client{chosen_instance(arguments)};
    const JobRecord job = following ? await_launch(client, id) : fetch_job(client, id);

    if (is_waiting(job)) {
        note(fmt::format("job {0} has not started; 'rmgr logs -f {0}' waits for it", id));
        return exit_done;
    }
    if (job.reason == Reason::launch || (has_ended(job.state) && !job.started_at)) {
        note(outcome_line(job));
        return exit_done;
    }
    const auto& path = arguments.has("error") ? job.error : job.output;
    if (!path) {
        throw Error{ErrorKind::refused, fmt::format("job {} has no log", id),
                    "'rmgr run' passes a job's output on, and keeps it only with -o"};
    }
    // A job counts as running a moment before its log is made.
    if (!following && !has_ended(job.state) && ::access(path->c_str(), F_OK) != 0) {
        await_launch(client, id);
    }
    LogFile log{*path};
    if (lines) log.skip_to_last_lines(*lines);
    if (following && !has_ended(job.state)) follow(client, id, log, *path);
    log.print_new();
    return exit_done;
}

}  // namespace

Command logs_command() {
    return {
        .operands = "ID",
        .description =
            "Prints a job's log, byte for byte. Output and errors share one log, unless the job "
            "was submitted with --error.\n\n"
            "With --follow it waits for the job to start, prints output as it is written, and ends "
            "when the job does. Ctrl-C ends only the viewer.",
        .options = {{"follow", 'f', "", "Keep printing until the job ends"},
                    {"lines", 'n', "N", "Start N lines before the end"},
                    {"error", 'e', "", "Print the log of errors"}},
        .examples = {{"rmgr logs 12", "Print what job 12 has written"},
                     {"rmgr logs -f -n 20 12", "Follow it, from its last 20 lines"},
                     {"rmgr logs -f $(rmgr submit make)", "Queue a job and watch it"}},
        .offer = Offer::any_job,
        .run = logs,
    };
}

}  // namespace rmgr::cli
