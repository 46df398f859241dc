// Failures, descriptors and deadlines.
#pragma once

#include <cerrno>
#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace librmgr {

// The code is text, because a newer broker may have more of them.
struct Failure : std::runtime_error {
    Failure(std::string its_code, const std::string& message, std::string its_hint = {})
        : std::runtime_error(message), code(std::move(its_code)), hint(std::move(its_hint)) {}

    std::string code;
    std::string hint;
};

Failure system_failure(const std::string& action, int number = errno);
Failure timed_out();

class Descriptor {
public:
    explicit Descriptor(int fd = -1) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

// None for a negative timeout.
Deadline deadline_in(double seconds);
// No sooner than a broker needs for an answer that it has ready.
Deadline with_grace(Deadline deadline);
// Returns the events that came, or 0 once the deadline has passed.
int await(int fd, int events, Deadline deadline);
// Throws if the deadline comes first.
void pause_for(Clock::duration length, Deadline deadline);

std::string current_directory();
std::string variable(const char* name);

}  // namespace librmgr
