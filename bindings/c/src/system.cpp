#include "system.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <thread>

namespace librmgr {

using namespace std::chrono_literals;

Failure system_failure(const std::string& action, int number) {
    return {"system", action + ": " + std::generic_category().message(number)};
}

Failure timed_out() {
    return {"timeout", "the time ran out"};
}

Descriptor::~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
}

Deadline deadline_in(double seconds) {
    constexpr double longest = 1e9;  // more would overflow the clock
    if (std::isnan(seconds) || seconds < 0 || seconds > longest) return std::nullopt;
    return Clock::now() +
           std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>{seconds});
}

Deadline with_grace(Deadline deadline) {
    return deadline ? Deadline{std::max(*deadline, Clock::now() + 5s)} : deadline;
}

int await(int fd, int events, Deadline deadline) {
    for (;;) {
        const auto left = deadline
                              ? std::chrono::ceil<std::chrono::milliseconds>(
                                    std::clamp<Clock::duration>(*deadline - Clock::now(), 0s, 1h))
                              : -1ms;
        pollfd wanted{.fd = fd, .events = static_cast<short>(events)};
        if (::poll(&wanted, 1, static_cast<int>(left.count())) > 0) return wanted.revents;
        if (deadline && Clock::now() >= *deadline) return 0;
    }
}

void pause_for(Clock::duration length, Deadline deadline) {
    const auto end = Clock::now() + length;
    std::this_thread::sleep_until(std::min(end, deadline.value_or(end)));
    if (deadline && *deadline < end) throw timed_out();
}

std::string current_directory() {
    std::error_code cause;
    const auto path = std::filesystem::current_path(cause);
    if (cause) throw system_failure("cannot find the current directory", cause.value());
    return path;
}

std::string variable(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we set none
    return value != nullptr ? value : "";
}

}  // namespace librmgr
