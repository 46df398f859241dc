// Starts a personal broker in the background.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// The broker runs as `rmgr --role=broker STATE CONFIG RESTARTS [--no-launches]`. On descriptor 3 it
// sends Ready once it is listening, or the Failure that stopped it.
constexpr std::string_view no_launches_flag = "--no-launches";
constexpr int readiness_fd = 3;

struct Ready {
    static constexpr std::string_view type = "ready";
    std::optional<std::string> notice;  // The client prints this for the user.

    static void fields(auto& self, auto& visit) { visit("notice", self.notice); }
};

struct BrokerStart {
    bool launching = true;
    std::int64_t revivals = 0;  // This counts the automatic restarts in a row, including this one.
};

// Returns false if the broker died without a message. Throws the error that the broker reported.
bool start_broker(const Instance& instance, const BrokerStart& how);

// Takes the broker's lock, or returns nothing if a broker is serving. It waits for a broker that
// holds the lock but has no socket, because that one is starting or stopping.
UniqueFd claim_instance(const Instance& instance);

}  // namespace rmgr
