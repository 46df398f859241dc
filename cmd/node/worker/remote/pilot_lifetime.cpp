#include "cmd/node/worker/remote/pilot_lifetime.hpp"

#include "cmd/client/last_resort.hpp"
#include "exec/process/children.hpp"

namespace rmgr {
namespace {

constexpr Duration final_report_timeout = std::chrono::seconds{5};

}  // namespace

PilotLifetime::PilotLifetime(Loop& loop, const PilotTimeouts& pilot, const Instance& instance,
                             Worker& worker, Handlers handlers)
    : timeouts_(pilot),
      instance_(&instance),
      worker_(&worker),
      handlers_(std::move(handlers)),
      end_of_life_(loop, [this] { start_draining(); }),
      timeout_(loop, [this] { worker_->has_no_attempts() ? handlers_.give_up() : on_lost(); }),
      final_report_(loop, handlers_.leave) {
    if (pilot.life)
        end_of_life_.start(
            std::max(std::chrono::ceil<Duration>(pilot.began + *pilot.life - Clock::now()), {}));
    timeout_.start(pilot.join_timeout);
}

void PilotLifetime::start_draining() {
    if (std::exchange(draining_, true)) return;
    worker_->start_draining();
    // A child waits for the executors, because they may need us to forward their logs.
    in_child([&] { end_executors(*instance_); });
    final_report_.start(final_report_timeout);
}

void PilotLifetime::process_pending() {
    if (!draining_ || !final_report_.running() || !worker_->has_no_attempts()) return;
    final_report_.start({});
}

}  // namespace rmgr
