// What users and accounts have been charged, fading with a half-life. The unit is the CPU-second.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "core/policy/settings.hpp"
#include "core/pool/node.hpp"

namespace rmgr {

// What was booked, times how long it ran.
struct Consumption {
    double cpu_seconds = 0;
    double gpu_seconds = 0;
    double memory_byte_seconds = 0;
    double charge = 0;
    // Of attempts that have ended: the CPU time that they used, and the part of `cpu_seconds` that
    // is theirs.
    double used_cpu_seconds = 0;
    double measured_cpu_seconds = 0;

    [[nodiscard]] std::optional<double> cpu_efficiency() const;
    void add(const Consumption& more, double times = 1);
    static void fields(auto& self, auto& visit) {
        visit("cpu_s", self.cpu_seconds);
        visit("gpu_s", self.gpu_seconds);
        visit("memory_byte_s", self.memory_byte_seconds);
        visit("charged_cpu_s", self.charge);
        visit("used_cpu_s", self.used_cpu_seconds);
        visit("measured_cpu_s", self.measured_cpu_seconds);
    }
};

// What a share consumes in a second. Memory beyond its CPUs' part of the node counts as more CPUs.
Consumption consumption_of(const Share& share, const NodeSpec& node, const QueueSettings& queue,
                           const FairShareSettings& settings);

// A user within an account. With no user it is the account's total, and with no account a user
// who competes with whole accounts.
struct Association {
    std::string account;
    std::string user;

    auto operator<=>(const Association&) const = default;
};

class UsageMeter {
public:
    std::int64_t weight = 1;

    // A running attempt is estimated until it ends, and is then settled by its true run time.
    void add_running(double rate, Duration ran, Now now, Duration half_life);
    void charge(double amount, WallTime at, Duration half_life);

    [[nodiscard]] double charged(WallTime now, Duration half_life) const;
    [[nodiscard]] double usage(Now now, Duration half_life) const;
    [[nodiscard]] double rate() const { return rate_; }

private:
    [[nodiscard]] double running(Duration now, Duration half_life) const;

    double charged_ = 0;
    WallTime charged_at_;
    double running_ = 0;
    Duration running_at_{};
    double rate_ = 0;
};

// What is left, at its end, of a charge of 1 a second for this long.
double faded_seconds(Duration length, Duration half_life);

}  // namespace rmgr
