// Events one at a time, from a stream that stays open while the caller goes on where it left off.
#pragma once

#include <cstdint>

#include "channel.hpp"

namespace librmgr {

class Subscription {
public:
    explicit Subscription(const Instance& instance) : instance_(&instance), channel_(instance) {}

    // `id` is 0 for every job, and a negative cursor stands for now.
    Json next(std::int64_t id, std::int64_t& cursor, Deadline deadline);

private:
    void read_page(Deadline deadline);

    const Instance* instance_;
    Channel channel_;
    std::int64_t id_ = 0;
    std::int64_t handed_out_ = 0;  // the cursor that the caller was left with
    std::int64_t received_ = 0;    // the cursor after `events_`
    Json events_ = Json::array();
    std::size_t taken_ = 0;
};

}  // namespace librmgr
