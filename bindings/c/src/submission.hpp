// Turns commands and options into `submit` requests.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "channel.hpp"

namespace librmgr {

using Words = const char* const*;  // ends with null, or is null

struct Jobs {
    const Words* commands;  // one for each id, or null
    const Words* options;   // likewise
    Words defaults;
    std::span<std::int64_t> ids;
};

// Fills in the ids, and then throws the first refusal if there was one.
void submit(Channel& channel, const Instance& instance, const Jobs& jobs);

// Makes a `submit` safe to repeat.
std::string new_idempotency_key();

}  // namespace librmgr
