// The usage that users and accounts are charged, in CPU-seconds. It decays with a half-life.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "core/policy/settings.hpp"
#include "core/pool/node.hpp"

namespace rmgr {

// Each figure is a booked amount multiplied by the time for which it was held.
struct Consumption {
    double cpu_seconds = 0;
    double gpu_seconds = 0;
    double memory_byte_seconds = 0;
    double charge = 0;
    // These two cover only attempts that have ended with a measurement: the CPU time that they
    // used, and their part of `cpu_seconds`.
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

// Returns what a share consumes in one second. If it holds a larger part of the node's memory than
// of its CPUs, it is charged for the larger part.
Consumption consumption_of(const Share& share, const NodeSpec& node, const QueueSettings& queue,
                           const FairShareSettings& settings);

// An association is a user within an account. Without a user, it is the account's total. Without an
// account, it is a user who competes with whole accounts.
struct Association {
    std::string account;
    std::string user;

    auto operator<=>(const Association&) const = default;
};

class UsageMeter {
public:
    std::int64_t weight = 1;

    // The charge of a running attempt is an estimate. `charge` replaces it when the attempt ends.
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

// Returns the decayed total of a charge of 1 per second that lasts for `length`.
double faded_seconds(Duration length, Duration half_life);

}  // namespace rmgr
