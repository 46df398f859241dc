// The event loop, and the watchers that it calls. A watcher stops when it is destroyed, which may
// happen inside its own callback.
#pragma once

#include <exception>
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

    // Returns after `stop`. An exception from a callback stops the loop, and is thrown here.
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
    Handle* handle_;  // The loop frees this once libuv has closed it.
};

// A timer fires once for each `start`.
class Timer : Watcher {
public:
    Timer(Loop& loop, Callback callback);
    void start(Duration delay);
    void stop();
    [[nodiscard]] bool running() const;
};

// This fires while a file descriptor is ready, has failed or is hung up. It starts by watching for
// input, and must be destroyed before the descriptor is closed.
class FdWatcher : Watcher {
public:
    FdWatcher(Loop& loop, int fd, Callback callback);
    void watch(bool readable, bool writable);
};

class SignalWatcher : Watcher {
public:
    SignalWatcher(Loop& loop, int signal, Callback callback);
};

// This fires when a file is changed or removed, unless the user has run out of inotify watches.
class PathWatcher : Watcher {
public:
    PathWatcher(Loop& loop, const std::string& path, Callback callback);
};

// This fires each time the loop has handled every ready event and is about to wait.
class BeforeWaiting : Watcher {
public:
    BeforeWaiting(Loop& loop, Callback callback);
};

}  // namespace rmgr
