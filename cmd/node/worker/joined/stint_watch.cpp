#include "cmd/node/worker/joined/stint_watch.hpp"

#include "cmd/client/last_resort.hpp"
#include "exec/process/children.hpp"

namespace rmgr {
namespace {

constexpr Duration time_for_last_words = std::chrono::seconds{5};

}  // namespace

StintWatch::StintWatch(Loop& loop, const Stint& stint, const Instance& instance, Worker& worker,
                       Handlers handlers)
    : stint_(stint),
      instance_(&instance),
      worker_(&worker),
      handlers_(std::move(handlers)),
      life_(loop, [this] { resign(); }),
      patience_(loop, [this] { worker_->holds_nothing() ? handlers_.give_up() : on_lost(); }),
      last_words_(loop, handlers_.leave) {
    if (stint.life)
        life_.start(
            std::max(std::chrono::ceil<Duration>(stint.began + *stint.life - Clock::now()), {}));
    patience_.start(stint.first_patience);
}

void StintWatch::resign() {
    if (std::exchange(resigned_, true)) return;
    worker_->resign();
    // It waits for them, and they may wait for us to pass on their logs.
    in_child([&] { end_executors(*instance_); });
    last_words_.start(time_for_last_words);
}

void StintWatch::settle() {
    if (!resigned_ || !last_words_.running() || !worker_->holds_nothing()) return;
    last_words_.start({});
}

}  // namespace rmgr
