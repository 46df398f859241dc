// Decides which CPUs and GPUs a personal broker takes from the command that starts it. Only an
// explicit start can restrict them. After a crash, the next broker gets those of the last one,
// whichever command starts it.
#pragma once

#include <vector>

#include "cmd/api/instance/instance.hpp"
#include "core/pool/machine.hpp"

namespace rmgr {

// While this object exists, a broker that this process starts keeps this process's CPUs and GPUs.
class ExplicitStart {
public:
    ExplicitStart();
    ExplicitStart(const ExplicitStart&) = delete;
    ExplicitStart& operator=(const ExplicitStart&) = delete;
    ~ExplicitStart();
};

// The broker calls this once it holds the instance's lock, before it starts its worker.
void choose_hardware(const Instance& instance, bool in_background);

// Lets the next broker choose its hardware again, even after a crash.
void forget_given_hardware(const Instance& instance);

constexpr std::string_view restriction_topic = "restricted";
// Returns the restrictions on this broker's CPUs and GPUs, for `status`.
std::vector<Limitation> hardware_restrictions();

// Restarts a broker that was started automatically by a command with lower limits or fewer groups
// than this process has. It does so only if the new broker will have everything that the old one
// has.
void replace_restricted_broker(const Instance& instance);

}  // namespace rmgr
