#include "instance.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>

namespace librmgr {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view scheme = "unix:";
constexpr std::string_view error_prefix = "rmgr: ";

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers;
    pointers.reserve(texts.size() + 1);
    for (std::string& text : texts) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

// Not a pipe, which a fork by another thread could hold open. It keeps off the standard streams,
// whose numbers a daemon may have free.
Descriptor memory_file() {
    const Descriptor file{::memfd_create("rmgr uri", MFD_CLOEXEC)};
    Descriptor moved{file ? ::fcntl(file.get(), F_DUPFD_CLOEXEC, 3) : -1};
    if (!moved) throw system_failure("cannot create a file in memory");
    return moved;
}

std::string line_in(const Descriptor& file) {
    std::string text(16384, '\0');
    const ssize_t count = ::pread(file.get(), text.data(), text.size(), 0);
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (text.ends_with('\n')) text.pop_back();
    return text;
}

// Returns the exit code, or -1 if there is none or the host program has reaped the child itself.
int run(std::vector<std::string> command, std::vector<std::string> environment, int directory,
        int output, int errors) {
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    if (directory >= 0) ::posix_spawn_file_actions_addfchdir_np(&actions, directory);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    const int cause = ::posix_spawnp(&child, command.front().c_str(), &actions, &attributes,
                                     pointers_to(command).data(), pointers_to(environment).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (cause != 0) {
        throw Failure{"unreachable", system_failure("cannot run rmgr", cause).what(),
                      "install it, or add its folder to PATH"};
    }
    int status = 0;
    while (::waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) return -1;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

// A command ends with "rmgr: MESSAGE; HINT".
Failure failure_of_command(int exit_code, std::string text) {
    if (text.empty()) text = "'rmgr uri' gave no answer";
    if (text.starts_with(error_prefix)) text.erase(0, error_prefix.size());
    const std::size_t end = text.find("; ");
    return {exit_code == 2 ? "usage" : "unreachable", text.substr(0, end),
            end == std::string::npos ? "" : text.substr(end + 2)};
}

}  // namespace

std::vector<std::string> own_environment() {
    std::vector<std::string> entries;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (std::string_view{*entry}.find('=', 1) != std::string_view::npos) {
            entries.emplace_back(*entry);
        }
    }
    return entries;
}

Instance::Instance(const char* name)
    : command_{"rmgr", "uri"},
      environment_(own_environment()),
      directory_(::open(".", O_PATH | O_CLOEXEC)) {
    if (name != nullptr) command_.insert(command_.end(), {"--instance", name});
    const std::string uri = ask_for_uri();
    socket_ = uri.substr(scheme.size());
    const std::string job = variable("RM_JOB_ID");
    if (std::int64_t id = 0;
        variable("RM_URI") == uri &&
        std::from_chars(job.data(), job.data() + job.size(), id).ec == std::errc{}) {
        enclosing_job_ = id;
        const std::string task = variable("RM_TASK_ID");
        if (std::from_chars(task.data(), task.data() + task.size(), id).ec == std::errc{})
            enclosing_task_ = id;
    }
}

void Instance::name_waiter(Json& request) const {
    if (enclosing_job_) request["waiter"] = *enclosing_job_;
    if (enclosing_task_) request["waiter_task"] = *enclosing_task_;
}

std::string Instance::ask_for_uri() const {
    const Descriptor output = memory_file();
    const Descriptor errors = memory_file();
    const int exit_code = run(command_, environment_, directory_.get(), output.get(), errors.get());
    std::string uri = line_in(output);
    if (!uri.starts_with(scheme)) throw failure_of_command(exit_code, line_in(errors));
    return uri;
}

Connection Instance::connect(Deadline deadline) const {
    for (Clock::duration pause = 5ms;; pause = std::min<Clock::duration>(2 * pause, 1s)) {
        if (auto connection = Connection::open(socket_)) return std::move(*connection);
        // Only a crash or a restart leaves the socket behind.
        struct stat status{};
        if (::stat(socket_.c_str(), &status) != 0) {
            throw Failure{"unreachable", "the broker was stopped", "'rmgr start' starts it again"};
        }
        // Only root starts a shared broker, and one started in a job would end with that job.
        if (const bool shared = (status.st_mode & S_IWOTH) != 0; !shared && !enclosing_job_) {
            static_cast<void>(ask_for_uri());
            if (auto connection = Connection::open(socket_)) return std::move(*connection);
        }
        pause_for(pause, deadline);
    }
}

}  // namespace librmgr
