#include "core/messages/packed_launch.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/error.hpp"
#include "core/launch/launch.hpp"

namespace rmgr {
namespace {

void keep_first(std::vector<std::string>& environment, std::int64_t count) {
    if (count < 0 || count > std::ssize(environment)) {
        throw Error{ErrorKind::protocol, "a launch inherits variables that were never sent"};
    }
    environment.resize(static_cast<std::size_t>(count));
}

}  // namespace

LaunchOrder PackedLaunch::unpacked() const {
    LaunchOrder whole{order.launch};
    std::vector<std::string>& environment = whole.launch.context.environment;
    environment.insert(environment.begin(), common->begin(), common->end());
    return whole;
}

PackedLaunch LaunchPacker::pack(LaunchOrder order) {
    if (order.inherited != std::ssize(*common_)) {
        std::vector<std::string> last = *common_;
        std::ranges::copy(rest_, std::back_inserter(last));
        keep_first(last, order.inherited);
        common_ = std::make_shared<const std::vector<std::string>>(std::move(last));
    }
    rest_ = order.launch.context.environment;
    order.prefetched = false;
    return {common_, std::move(order)};
}

void inherit_from(std::vector<std::string>& last, LaunchOrder& order) {
    std::vector<std::string>& environment = order.launch.context.environment;
    const auto fresh = std::ranges::mismatch(environment, last).in1;
    order.inherited = fresh - environment.begin();
    std::vector<std::string> rest(fresh, environment.end());
    last = std::exchange(environment, std::move(rest));
}

void unpack_over(Launch& last, LaunchOrder order) {
    std::vector<std::string>& environment = last.context.environment;
    keep_first(environment, order.inherited);
    std::ranges::move(order.launch.context.environment, std::back_inserter(environment));
    order.launch.context.environment = std::move(environment);
    last = std::move(order.launch);
}

}  // namespace rmgr
