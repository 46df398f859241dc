// Wraps libuv's loop and handles in objects that own them.
#include "cmd/io/loop.hpp"

#include <uv.h>

#include <utility>

#include "exec/system/system.hpp"

namespace rmgr {
namespace {

void check(int status) {
    if (status < 0) throw system_failure("cannot set up the event loop", -status);
}

}  // namespace

// NOLINTBEGIN(*-union-access, *-owning-memory): libuv's handles are C
struct Watcher::Handle {
    union {
        uv_handle_t any;
        uv_timer_t timer;
        uv_poll_t poll;
        uv_signal_t signal;
        uv_prepare_t prepare;
        uv_fs_event_t path;
    } uv{};
    Loop* loop = nullptr;
    Callback callback;
    int events = 0;
};

Loop::Loop() : loop_(std::make_unique<uv_loop_t>()) {
    check(uv_loop_init(loop_.get()));
}

Loop::~Loop() {
    // Running the loop frees the closed watchers. The first run may only clear an earlier `stop`.
    uv_run(loop_.get(), UV_RUN_NOWAIT);
    uv_run(loop_.get(), UV_RUN_NOWAIT);
    uv_loop_close(loop_.get());
}

void Loop::run() {
    uv_run(loop_.get(), UV_RUN_DEFAULT);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Loop::stop() {
    uv_stop(loop_.get());
}

Watcher::Watcher(Loop& loop, Callback callback)
    : handle_(new Handle{.loop = &loop, .callback = std::move(callback)}) {
    handle_->uv.any.data = handle_;
}

Watcher::~Watcher() {
    if (handle_->uv.any.type == UV_UNKNOWN_HANDLE) {
        delete handle_;
        return;
    }
    uv_close(&handle_->uv.any, [](uv_handle_t* any) { delete static_cast<Handle*>(any->data); });
}

uv_loop_s* Watcher::uv_loop() const {
    return handle_->loop->loop_.get();
}

void Watcher::fire(void* handle) noexcept {
    const Handle& self = *static_cast<Handle*>(handle);
    if (self.loop->failure_) return;
    try {
        self.callback();
    } catch (...) {
        self.loop->failure_ = std::current_exception();
        self.loop->stop();
    }
}

Timer::Timer(Loop& loop, Callback callback) : Watcher(loop, std::move(callback)) {
    check(uv_timer_init(uv_loop(), &handle().uv.timer));
}

void Timer::start(Duration delay) {
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(delay).count();
    uv_update_time(uv_loop());
    uv_timer_start(
        &handle().uv.timer, [](uv_timer_t* timer) { fire(timer->data); },
        static_cast<std::uint64_t>(milliseconds), 0);
}

void Timer::stop() {
    uv_timer_stop(&handle().uv.timer);
}

bool Timer::running() const {
    return uv_is_active(&handle().uv.any) != 0;
}

FdWatcher::FdWatcher(Loop& loop, int fd, Callback callback) : Watcher(loop, std::move(callback)) {
    check(uv_poll_init(uv_loop(), &handle().uv.poll, fd));
    watch(true, false);
}

void FdWatcher::watch(bool readable, bool writable) {
    const int events = (readable ? UV_READABLE : 0) | (writable ? UV_WRITABLE : 0);
    if (std::exchange(handle().events, events) == events) return;
    uv_poll_start(&handle().uv.poll, events, [](uv_poll_t* poll, int status, int /*events*/) {
        // libuv stops the watcher on an error, so the next `watch` has to start it again.
        if (status < 0) static_cast<Handle*>(poll->data)->events = 0;
        fire(poll->data);
    });
}

SignalWatcher::SignalWatcher(Loop& loop, int signal, Callback callback)
    : Watcher(loop, std::move(callback)) {
    check(uv_signal_init(uv_loop(), &handle().uv.signal));
    check(uv_signal_start(
        &handle().uv.signal, [](uv_signal_t* watcher, int /*signal*/) { fire(watcher->data); },
        signal));
}

PathWatcher::PathWatcher(Loop& loop, const std::string& path, Callback callback)
    : Watcher(loop, std::move(callback)) {
    check(uv_fs_event_init(uv_loop(), &handle().uv.path));
    uv_fs_event_start(
        &handle().uv.path,
        [](uv_fs_event_t* watcher, const char* /*name*/, int /*events*/, int /*status*/) {
            fire(watcher->data);
        },
        path.c_str(), 0);
}

BeforeWaiting::BeforeWaiting(Loop& loop, Callback callback) : Watcher(loop, std::move(callback)) {
    check(uv_prepare_init(uv_loop(), &handle().uv.prepare));
    uv_prepare_start(&handle().uv.prepare, [](uv_prepare_t* prepare) { fire(prepare->data); });
}
// NOLINTEND(*-union-access, *-owning-memory)

}  // namespace rmgr
