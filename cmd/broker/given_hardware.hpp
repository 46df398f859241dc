// A personal broker offers the CPUs and cards that it was started with. After a crash any command
// may start the next one, which must not trade those for the ones of that command's shell.
#pragma once

#include "cmd/client/instance.hpp"

namespace rmgr {

// Both are for the holder of the instance's lock, before it starts its worker.
void note_given_hardware(const Instance& instance);
// Does nothing unless the last broker crashed, and in this boot.
void inherit_given_hardware(const Instance& instance);

// Lets the next broker take its own, crash or not.
void forget_given_hardware(const Instance& instance);

}  // namespace rmgr
