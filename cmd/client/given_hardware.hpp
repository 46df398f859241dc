// What a personal broker takes over from the command that starts it. Only a command that is meant
// to start one can keep it to some CPUs or cards. After a crash any command may start the next
// broker, which has those of the last.
#pragma once

#include <vector>

#include "cmd/api/instance/instance.hpp"
#include "core/pool/machine.hpp"

namespace rmgr {

// A broker that this process starts while one exists keeps this process's CPUs and cards.
class ExplicitStart {
public:
    ExplicitStart();
    ExplicitStart(const ExplicitStart&) = delete;
    ExplicitStart& operator=(const ExplicitStart&) = delete;
    ~ExplicitStart();
};

// For the holder of the instance's lock, before it starts its worker.
void choose_hardware(const Instance& instance, bool in_background);

// Lets the next broker take its own, crash or not.
void forget_given_hardware(const Instance& instance);

constexpr std::string_view restriction_topic = "restricted";
// For `status`: the CPUs and cards that this broker is kept to, if there are others.
std::vector<Limitation> hardware_restrictions();

// Restarts a broker that was started by chance, by a command with lower limits or fewer groups than
// this process has. It does so only if the new broker will lack nothing that the old one has.
void replace_restricted_broker(const Instance& instance);

}  // namespace rmgr
