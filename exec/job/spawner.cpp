#include "exec/job/spawner.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <utility>

#include "core/job/launch.hpp"
#include "core/job/pipelines.hpp"
#include "exec/kernel_files.hpp"

namespace rmgr {
namespace {

using Step = LaunchFailure::Step;
constexpr std::array usual_bashes{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};

// The way from clone to exec. The constructor runs in the parent and does all the allocating.
class FirstProcess {
public:
    FirstProcess(const Launch& launch, const StandardStreams& streams, const Placement& affinity,
                 std::span<const LimitChange> limits, pid_t parent,
                 std::optional<LaunchFailure>& failure)
        : launch_(&launch),
          streams_(streams),
          cpus_(affinity.cpus),
          memory_nodes_(affinity.memory_nodes),
          limits_(limits),
          failure_(&failure),
          candidates_(program_candidates(launch)),
          arguments_(pointers_to(launch.command)),
          environment_(pointers_to(launch.context.environment)),
          parent_(parent) {
        arguments_.insert(arguments_.begin(), 2, nullptr);  // room for a shell and its option
        if (launch.bash_line) checked_line_ = with_pipeline_checks(launch.command.at(2));
    }

    void set_priority(const Priority& priority) { priority_ = priority; }
    void enter_through(std::span<const int> cgroup_files) { cgroup_files_ = cgroup_files; }

    static int run(void* argument) {
        auto& self = *static_cast<FirstProcess*>(argument);
        if (self.detach() && self.take_place() && self.enter_folder() && self.open_files() &&
            self.set_limits()) {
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

    bool detach() {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (::getppid() != parent_) return false;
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
        // They would close on exec, but until then a path such as /dev/fd/4 would reach them.
        ::close_range(STDERR_FILENO + 1, ~0U, 0);
        sigset_t none{};
        ::sigemptyset(&none);
        ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
        return true;
    }

    bool take_place() {
        // Containers often forbid this. Memory then comes from the node that first touches it.
        if (!memory_nodes_.empty()) static_cast<void>(memory_nodes_.set_as_memory_nodes());
        return cpus_.empty() || cpus_.set_as_affinity() || fail(Step::cpus);
    }

    // Comes before the logs, whose missing folders would otherwise bring a deleted one back.
    bool enter_folder() {
        ::umask(static_cast<mode_t>(launch_->context.umask));
        return ::chdir(launch_->cwd.c_str()) == 0 || fail(Step::cwd);
    }

    static bool open_as(int target, const std::string& path, int flags) {
        const UniqueFd file{::open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC, 0666)};
        return file && ::dup2(file.get(), target) >= 0;
    }

    static bool make_folders_for(const std::string& path) {
        std::array<char, PATH_MAX> folder{};
        for (std::size_t end = path.find('/', 1); end < folder.size();
             end = path.find('/', end + 1)) {
            path.copy(folder.data(), end);
            if (::mkdir(folder.data(), 0777) != 0 && errno != EEXIST) return false;
        }
        return true;
    }

    // A retry must not wipe out what the attempts before it wrote to a named log.
    [[nodiscard]] bool open_log(int target, const std::string& path) const {
        const int flags = O_WRONLY | O_CREAT | O_APPEND | (launch_->continues_log ? 0 : O_TRUNC);
        return open_as(target, path, flags) ||
               (errno == ENOENT && make_folders_for(path) && open_as(target, path, flags));
    }

    // A log of our naming shares its folder with others, and rmgr must be able to read it. On
    // a shared instance nobody else may.
    bool open_output(const std::string& path) {
        const auto mask = static_cast<mode_t>(launch_->context.umask);
        const bool own_mask =
            launch_->discard_empty_log && ((mask & S_IRWXU) != 0 || launch_->tenancy);
        if (own_mask) ::umask(077);
        const bool opened = open_log(STDOUT_FILENO, path);
        if (own_mask) ::umask(mask);
        return opened;
    }

    bool open_files() {
        const Launch& launch = *launch_;
        if (launch.input && !open_as(STDIN_FILENO, *launch.input, O_RDONLY))
            return fail(Step::input);
        if (launch.output && !open_output(*launch.output)) return fail(Step::output);
        if (!launch.error) return true;
        const bool opened = launch.error == launch.output
                                ? ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0
                                : open_log(STDERR_FILENO, *launch.error);
        return opened || fail(Step::error);
    }

    bool set_limits() {
        priority_.apply();  // first, because a lower limit on niceness may follow
        for (const LimitChange& change : limits_) {
            if (::setrlimit(change.resource, &change.value) != 0) return fail(Step::limits);
        }
        return true;
    }

    // Like a shell, passes over a file that it may not run, but remembers it.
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

    // The report stays empty if this succeeds, which is how the parent knows.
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

    // Its name goes at `first`. Without --norc, bash reads ~/.bashrc if it seems to be under ssh.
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
    std::span<const int> cgroup_files_;
    std::optional<LaunchFailure>* failure_;
    std::vector<std::string> candidates_;
    std::string checked_line_;
    std::vector<char*> arguments_;
    std::vector<char*> environment_;
    pid_t parent_;
};

// Opening a FIFO waits for its other end. That is the job's time, and it must stay cancellable.
bool opening_may_block(const Launch& launch) {
    const auto is_fifo = [](const std::optional<std::string>& path) {
        struct stat status{};
        return path && ::stat(path->c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
    };
    return is_fifo(launch.input) || (!launch.discard_empty_log && is_fifo(launch.output)) ||
           (launch.error != launch.output && is_fifo(launch.error));
}

}  // namespace

void discard_empty_log(const Launch& launch) {
    if (!launch.discard_empty_log || !launch.output) return;
    struct stat status{};
    if (::stat(launch.output->c_str(), &status) == 0 && status.st_size == 0)
        ::unlink(launch.output->c_str());
}

Spawner::Spawner(Kin kin)
    : null_(open_control("/dev/null", O_RDWR)),
      kin_(kin),
      parent_(kin == Kin::child ? ::getpid() : ::getppid()) {}

Child Spawner::start(const Launch& launch, const StandardStreams& streams,
                     const CgroupEntrance& cgroup, const Placement& affinity) {
    StandardStreams complete = streams;
    std::ranges::replace(complete.descriptors, -1, null_.get());
    (*failure_).reset();
    FirstProcess process{launch,  complete, affinity, limit_changes(launch.context),
                         parent_, *failure_};
    process.set_priority(last_priority_);
    const ChildTask task{FirstProcess::run, &process, opening_may_block(launch),
                         kin_ == Kin::sibling};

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
    return std::move(*child);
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
