#include "exec/job/spawner.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "core/base/text.hpp"
#include "core/launch/inherited_variables.hpp"
#include "core/launch/launch.hpp"
#include "core/launch/script.hpp"
#include "core/shell/pipelines.hpp"
#include "exec/job/line_buffering.hpp"
#include "exec/job/log_files.hpp"
#include "exec/job/script_file.hpp"
#include "exec/job/terminal_leader.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

using Step = LaunchFailure::Step;
constexpr const char* oom_adjustment_file = "/proc/self/oom_score_adj";

bool is_missing(const std::string& folder) {
    return ::access(folder.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

// This class is everything that happens between clone and exec. Its constructor runs in the parent
// and does all the allocating.
class FirstProcess {
public:
    FirstProcess(const Launch& launch, const StandardStreams& streams, const Placement& affinity,
                 std::span<const LimitChange> limits, pid_t parent,
                 std::optional<LaunchFailure>& failure, pid_t& forked)
        : launch_(&launch),
          streams_(streams),
          cpus_(affinity.cpus),
          memory_nodes_(affinity.memory_nodes),
          limits_(limits),
          failure_(&failure),
          forked_(&forked),
          candidates_(program_candidates(launch)),
          arguments_(pointers_to(launch.command)),
          changed_variables_(without_missing_folders(launch.context.environment, is_missing)),
          environment_(
              pointers_to(changed_variables_ ? *changed_variables_ : launch.context.environment)),
          parent_(parent) {
        arguments_.insert(arguments_.begin(), 2, nullptr);  // room for a shell and its option
        for (const char* entry : line_buffering_variables(launch))
            environment_.insert(
                environment_.begin(),
                const_cast<char*>(entry));  // NOLINT(*-const-cast): execve does not write
        if (launch.bash_line) checked_line_ = with_pipeline_checks(launch.command.at(2));
    }

    void set_priority(const Priority& priority) { priority_ = priority; }
    void set_oom_adjustment(std::int64_t value) { oom_adjustment_ = std::to_string(value); }
    void enter_through(std::span<const int> cgroup_files) { cgroup_files_ = cgroup_files; }

    static int run(void* argument) {
        auto& self = *static_cast<FirstProcess*>(argument);
        if (self.detach() && self.apply_placement() && self.enter_folder() && self.open_files() &&
            self.open_script() && self.set_limits()) {
            if (self.launch_->bash_line) self.execute_line();
            self.execute();
        }
        return 127;
    }

private:
    bool fail(Step step, std::size_t candidate = 0) {
        *failure_ = LaunchFailure{step, errno, candidate};
        return false;
    }

    [[nodiscard]] bool die_with_parent() const {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        return ::getppid() == parent_;
    }

    bool detach() {
        if (!die_with_parent()) return false;
        for (const int file : cgroup_files_) {
            if (::write(file, "0", 1) < 0) return fail(Step::cgroup);
        }
        if (::setsid() < 0) return fail(Step::session);
        if (streams_.terminal >= 0 && ::ioctl(streams_.terminal, TIOCSCTTY, 0) != 0) {
            return fail(Step::session);
        }
        for (int target = 0; const int source : streams_.descriptors) {
            if (::dup2(source, target++) < 0) return fail(Step::session);
        }
        // Other descriptors would close on exec, but until then a path such as /dev/fd/4 would
        // reach them.
        ::close_range(STDERR_FILENO + 1, ~0U, 0);
        if (streams_.terminal >= 0 && !(fork_from_terminal_leader(*forked_) && die_with_parent()))
            return fail(Step::session);
        unblock_all_signals();
        return true;
    }

    bool apply_placement() {
        // Containers often forbid this. Memory then comes from the node that first touches it.
        if (!memory_nodes_.empty()) static_cast<void>(memory_nodes_.set_as_memory_nodes());
        return cpus_.empty() || cpus_.set_as_affinity() || fail(Step::cpus);
    }

    // This comes before the logs, because creating their folders could bring a deleted working
    // directory back.
    bool enter_folder() {
        ::umask(static_cast<mode_t>(launch_->context.umask));
        return ::chdir(launch_->cwd.c_str()) == 0 || fail(Step::cwd);
    }

    static bool redirect(int target, const UniqueFd& file) {
        return file && ::dup2(file.get(), target) >= 0;
    }

    [[nodiscard]] bool open_as_log(int target, const std::string& path) const {
        return streams_.is_log.at(static_cast<std::size_t>(target)) ||
               redirect(target, open_log(path, O_WRONLY | (launch_->continues_log ? 0 : O_TRUNC)));
    }

    bool open_files() {
        const Launch& launch = *launch_;
        const int mode = launch.input == unreadable_input ? O_WRONLY : O_RDONLY;
        if (launch.input && !redirect(STDIN_FILENO, UniqueFd{::open(launch.input->c_str(),
                                                                    mode | O_NOCTTY | O_CLOEXEC)}))
            return fail(Step::input);
        if (launch.output && !open_as_log(STDOUT_FILENO, *launch.output)) return fail(Step::output);
        if (!launch.error) return true;
        const bool opened = launch.error == launch.output
                                ? ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0
                                : open_as_log(STDERR_FILENO, *launch.error);
        return opened || fail(Step::error);
    }

    // A child of vfork has a value of its own, although it shares our memory.
    void adjust_oom_score() const {
        if (oom_adjustment_.empty()) return;
        const UniqueFd file{::open(oom_adjustment_file, O_WRONLY | O_CLOEXEC)};
        write_all(file.get(), oom_adjustment_);
    }

    bool open_script() { return script_.open() || fail(Step::program); }

    bool set_limits() {
        adjust_oom_score();
        // The priority is set first, because a lower limit on niceness may follow.
        priority_.apply();
        for (const LimitChange& change : limits_) {
            if (::setrlimit(change.resource, &change.value) != 0) return fail(Step::limits);
        }
        return true;
    }

    // Like a shell, this skips a file that it may not run, but reports it if no other file is
    // found.
    void execute() {
        std::optional<std::size_t> denied;
        for (std::size_t index = 0; index < candidates_.size(); ++index) {
            std::string& program = candidates_[index];
            if (candidates_.size() > 1 && ::access(program.c_str(), F_OK) != 0) continue;
            execute_file(program);
            if (errno != EACCES) {
                fail(Step::program, index);
                return;
            }
            if (!denied) denied = index;
        }
        errno = denied ? EACCES : ENOENT;
        fail(denied ? Step::program : Step::search, denied.value_or(0));
    }

    // The parent recognises success by the failure report staying empty.
    void execute_file(std::string& program) {
        ::execve(program.c_str(), &arguments_[2], environment_.data());
        if (errno != ENOEXEC) return;
        arguments_[2] = program.data();
        for (const char* bash : usual_bashes) execute_shell(bash, 0, "bash");
        execute_shell("/bin/sh", 1, "/bin/sh");
        errno = ENOEXEC;
    }

    void execute_line() {
        char* const written = std::exchange(arguments_[4], checked_line_.data());
        for (const char* bash : usual_bashes) execute_shell(bash, 1, "bash");
        for (const std::string& bash : candidates_) execute_shell(bash.c_str(), 1, "bash");
        arguments_[4] = written;
        execute_shell("/bin/sh", 2, "sh");
    }

    // The shell's name goes at `first`. Without --norc, bash reads ~/.bashrc if it seems to run
    // under ssh.
    void execute_shell(const char* path, std::size_t first, std::string_view name) {
        // NOLINTBEGIN(*-const-cast): execve does not write
        arguments_[first] = const_cast<char*>(name.data());
        if (name == "bash") arguments_[first + 1] = const_cast<char*>("--norc");
        // NOLINTEND(*-const-cast)
        ::execve(path, &arguments_[first], environment_.data());
    }

    const Launch* launch_;
    StandardStreams streams_;
    KernelMask cpus_;
    KernelMask memory_nodes_;
    std::span<const LimitChange> limits_;
    Priority priority_;
    std::string oom_adjustment_;
    std::span<const int> cgroup_files_;
    std::optional<LaunchFailure>* failure_;
    pid_t* forked_;
    std::vector<std::string> candidates_;
    std::string checked_line_;
    std::vector<char*> arguments_;
    std::optional<std::vector<std::string>> changed_variables_;
    std::vector<char*> environment_;
    ScriptFile script_{environment_};
    pid_t parent_;
};

// The kernel kills the process with the highest score: its share of all memory in thousandths, plus
// its adjustment, which anybody may raise. A job that booked no memory gets 1000, so even its
// smallest process goes first. A job that booked gets more than we have, but too little to reach
// 1000.
std::int64_t oom_adjustment_for(std::optional<Bytes> booked, Bytes node_memory, std::int64_t own) {
    constexpr std::int64_t highest = 1000;
    constexpr std::int64_t max_margin = 200;
    if (!booked) return highest;
    const std::int64_t share = *booked / std::max<Bytes>(node_memory / highest, 1);
    const std::int64_t base = std::max<std::int64_t>(own, 0);
    return std::min(base + std::clamp<std::int64_t>(highest - base - share - 1, 1, max_margin),
                    highest);
}

// Opening a FIFO waits for its other end. That wait counts as the job's time, and must be
// cancellable.
bool opening_may_block(const Launch& launch) {
    const auto is_fifo = [](const std::optional<std::string>& path) {
        struct stat status{};
        return path && ::stat(path->c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
    };
    return is_fifo(launch.input) || (!launch.discard_empty_log && is_fifo(launch.output)) ||
           (launch.error != launch.output && is_fifo(launch.error));
}

}  // namespace

Spawner::Spawner(Relation relation)
    : null_(open_control("/dev/null", O_RDWR)),
      relation_(relation),
      parent_(relation == Relation::child ? ::getpid() : ::getppid()),
      own_oom_adjustment_(
          parse_integer(trim(read_file(oom_adjustment_file).value_or(""))).value_or(0)) {}

Child Spawner::start(const Launch& launch, const StandardStreams& streams,
                     const CgroupEntry& cgroup, const Placement& affinity) {
    StandardStreams complete = streams;
    std::ranges::replace(complete.descriptors, -1, null_.get());
    (*failure_).reset();
    *forked_ = 0;
    FirstProcess process{launch,  complete,  affinity, limit_changes(launch.context),
                         parent_, *failure_, *forked_};
    process.set_priority(last_priority_);
    if (launch.node_memory) {
        process.set_oom_adjustment(
            oom_adjustment_for(launch.limits.memory, *launch.node_memory, own_oom_adjustment_));
    }
    const ChildTask task{FirstProcess::run, &process,
                         streams.terminal < 0 && opening_may_block(launch),
                         relation_ == Relation::sibling};

    std::optional<Child> child;
    if (cgroup.folder >= 0 && can_clone_into_cgroup_) {
        child = clone_child_into(cgroup.folder, task);
        can_clone_into_cgroup_ = child || errno != ENOSYS;
    }
    if (cgroup.folder < 0 || !can_clone_into_cgroup_) {
        process.enter_through(cgroup.files);
        child = clone_child(task);
    }
    if (!child) throw_failure("cannot create the job's process", errno);
    session_ = child->pid;
    return *forked_ != 0 ? Child{*forked_, open_pidfd(*forked_)} : std::move(*child);
}

const std::vector<LimitChange>& Spawner::limit_changes(const Context& context) {
    if (context.soft_limits != last_limits_) {
        last_limits_ = context.soft_limits;
        last_changes_ = changes_to_reach(last_limits_);
        last_priority_ = priority_change_to_reach(last_limits_);
    }
    return last_changes_;
}

}  // namespace rmgr
