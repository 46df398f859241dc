#include "cmd/node/executor/job_agent.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "cmd/io/link.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/packed_launch.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/launcher/protocol.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr int executor_fd = launcher::agent_descriptors - 1;

// The launcher has blocked every signal, so the agent survives a job that signals all of its user's
// processes.
class Agent {
public:
    Agent() {
        for (int fd = 0; int& stream : streams_.descriptors)
            stream = ::fcntl(fd++, F_DUPFD_CLOEXEC, executor_fd + 1);
        if (::isatty(STDIN_FILENO) != 0) streams_.terminal = streams_.descriptors.front();
    }

    AgentReport start(AgentLaunch request) {
        // The order inherits from the last environment as it was sent, without the variables added
        // here.
        launch_.context.environment.resize(sent_variables_);
        unpack_over(launch_, std::move(request.order));
        sent_variables_ = launch_.context.environment.size();
        spawned_ = false;
        try {
            make_tmpdir();
            StandardStreams streams = streams_;
            logs_.emplace(launch_, streams);
            const pid_t pid = spawner_.start(launch_, streams, {}, request.affinity).pid;
            spawned_ = true;
            return {pid};
        } catch (const Shortage& shortage) {
            return {.failure = JobParent::Failure{.code = EAGAIN, .message = shortage.line()}};
        } catch (const Error& error) {
            return {.failure = JobParent::Failure{.message = error.line()}};
        }
    }

    AgentReport clean_up() {
        AgentReport report{.failure = spawned_ ? failure_of(spawner_, launch_) : std::nullopt};
        if (logs_) {
            logs_->drain();
            report.logs = logs_->report();
            logs_.reset();
        }
        discard_empty_log(launch_);
        if (!tmpdir_.empty()) remove_tree(std::exchange(tmpdir_, {}));
        return report;
    }

    [[nodiscard]] ActivityReport describe(const ActivityQuery& query) const {
        return {activity_of(query, spawner_.session())};
    }

    // Waits for the executor, and copies the job's output meanwhile.
    void await(Link& executor) {
        if (logs_ && executor.unsent() == 0) logs_->copy_until(executor.fd());
        executor.wait();
    }

private:
    void make_tmpdir() {
        const std::optional<std::string>& prefix = launch_.run_as.value().tmp_prefix;
        if (!prefix) return;
        std::string path = *prefix + "XXXXXX";
        ::umask(077);
        if (::mkdtemp(path.data()) == nullptr) {
            const int code = errno;
            throw_failure("cannot create the job's TMPDIR in " + printable(parent_of(path)), code);
        }
        tmpdir_ = std::move(path);
        // The broker sets neither variable, except a TMPDIR that --env has named.
        if (!find_variable(launch_.context.environment, "TMPDIR"))
            launch_.context.environment.push_back("TMPDIR=" + tmpdir_);
        launch_.context.environment.push_back("RM_TMPDIR=" + tmpdir_);
    }

    Spawner spawner_{Spawner::Relation::sibling};
    StandardStreams streams_;
    Launch launch_;
    std::optional<LogPipes> logs_;
    std::size_t sent_variables_ = 0;
    std::string tmpdir_;
    bool spawned_ = false;
};

}  // namespace

int job_agent_main(std::span<const std::string> arguments) {
    if (!arguments.empty()) throw role_misused();
    Link executor{inherit_descriptor(executor_fd)};
    set_process_name("rmgr-agent");
    Agent agent;
    do {
        while (const auto frame = executor.next()) {
            if (frame->is<ActivityQuery>()) {
                executor.send(agent.describe(frame->as<ActivityQuery>()));
            } else {
                executor.send(frame->is<CleanupOrder>() ? agent.clean_up()
                                                        : agent.start(frame->as<AgentLaunch>()));
            }
        }
        executor.flush();
        agent.await(executor);
    } while (executor.fill());
    return 0;
}

}  // namespace rmgr
