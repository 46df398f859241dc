// The libuv event loop of the broker and the worker. Each watcher stops when it is destroyed, which
// may happen inside its own callback.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/base/units.hpp"

struct uv_loop_s;  // NOLINT(readability-identifier-naming): libuv's

namespace rmgr {

using Callback = std::function<void()>;

class Loop {
public:
    Loop();
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

    // Returns after `stop`. An exception from a callback stops the loop and comes out here.
    void run();
    void stop();

private:
    friend class Watcher;
    std::unique_ptr<uv_loop_s> loop_;
    std::exception_ptr failure_;
};

class Watcher {
public:
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;

protected:
    struct Handle;
    Watcher(Loop& loop, Callback callback);
    ~Watcher();
    static void fire(void* handle) noexcept;
    [[nodiscard]] Handle& handle() const { return *handle_; }
    [[nodiscard]] uv_loop_s* uv_loop() const;

private:
    Handle* handle_;  // freed by the loop, once libuv has let go of it
};

// Fires once for each `start`.
class Timer : Watcher {
public:
    Timer(Loop& loop, Callback callback);
    void start(Duration delay);
    void stop();
    [[nodiscard]] bool running() const;
};

// Fires while a descriptor is ready, has failed or is hung up. Must go before the descriptor does.
class FdWatcher : Watcher {
public:
    FdWatcher(Loop& loop, int fd, Callback callback);  // watches for reading at first
    void watch(bool readable, bool writable);
};

class SignalWatcher : Watcher {
public:
    SignalWatcher(Loop& loop, int signal, Callback callback);
};

// Fires when a file is changed or removed; never, if the user has run out of inotify watches.
class PathWatcher : Watcher {
public:
    PathWatcher(Loop& loop, const std::string& path, Callback callback);
};

// Fires each time the loop has handled all that was ready and is about to wait.
class BeforeWaiting : Watcher {
public:
    BeforeWaiting(Loop& loop, Callback callback);
};

}  // namespace rmgr
