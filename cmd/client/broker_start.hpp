#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// The broker that a client starts in the background runs as
// `rmgr --role=broker STATE CONFIG REVIVALS [--no-launches]`. On descriptor 3 it says Ready once it
// is listening, or sends the Failure that stopped it.
constexpr std::string_view no_launches_flag = "--no-launches";
constexpr int readiness_fd = 3;

struct Ready {
    static constexpr std::string_view type = "ready";
    std::optional<std::string> notice;  // for the user

    static void fields(auto& self, auto& visit) { visit("notice", self.notice); }
};

struct BrokerStart {
    bool launching = true;
    std::int64_t revivals = 0;  // in a row, this one included
};

// False if the broker died without a word. Throws what the broker could not get past.
bool start_broker(const Instance& instance, const BrokerStart& how);

// Takes the lock that a broker holds; empty if one is serving. One that holds the lock and has no
// socket is starting or stopping, and is waited for.
UniqueFd claim_instance(const Instance& instance);

}  // namespace rmgr
