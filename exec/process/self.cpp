#include "exec/process/self.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/config/declared_gpus.hpp"
#include "core/job/roles.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

sigset_t block_signals(std::initializer_list<int> signals) {
    sigset_t set{};
    for (const int number : signals) {
        if (number == SIGCHLD) static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
        struct sigaction action{};
        ::sigaction(number, nullptr, &action);
        if (action.sa_handler != SIG_IGN) ::sigaddset(&set, number);
    }
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return set;
}

UniqueFd open_signal_fd(std::initializer_list<int> signals) {
    const sigset_t blocked = block_signals(signals);
    UniqueFd fd{::signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (!fd) throw system_failure("cannot watch signals");
    return fd;
}

sigset_t block_all_signals() {
    sigset_t all{};
    sigset_t before{};
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

void unblock_all_signals() {
    const sigset_t none{};
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

UniqueFd inherit_descriptor(int fd) {
    if (::fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) throw role_misused();
    return UniqueFd{fd};
}

void detach_from_terminal() {
    ::setsid();
    const UniqueFd nothing{::open("/dev/null", O_RDWR | O_CLOEXEC)};
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        ::dup2(nothing.get(), stream);
}

std::vector<std::string> own_environment() {
    std::vector<std::string> all;
    // NOLINTNEXTLINE(*-pointer-arithmetic): it ends in a null pointer
    for (char* const* entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
    return all;
}

std::string own_executable() {
    constexpr std::string_view mark = " (deleted)";
    std::string path = std::filesystem::read_symlink("/proc/self/exe");
    if (path.ends_with(mark)) path.resize(path.size() - mark.size());
    return path;
}

std::vector<std::string> visible_gpus() {
    const std::string list = variable("CUDA_VISIBLE_DEVICES").value_or("");
    std::vector<std::string> cards;
    for (const std::string_view card : split(list, ',')) {
        if (trim(card).empty()) continue;
        cards.emplace_back(parse_integer(trim(card)) ? cuda_number_prefix : "") += trim(card);
    }
    return cards;
}

void lift_soft_limits() {
    for (const int resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA,
                               RLIMIT_NPROC, RLIMIT_NICE}) {
        rlimit limit{};
        if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == limit.rlim_max) continue;
        limit.rlim_cur = limit.rlim_max;
        ::setrlimit(resource, &limit);
    }
}

void set_process_name(const char* name) {
    ::prctl(PR_SET_NAME, name);
}

}  // namespace rmgr
