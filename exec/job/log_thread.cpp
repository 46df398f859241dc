#include "exec/job/log_thread.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>

#include "exec/system/polling.hpp"

namespace rmgr {

struct LogThread::State {
    State(const Launch& launch, StandardStreams& streams) : pipes(launch, streams) {}

    void publish() {
        const std::scoped_lock lock{mutex};
        report = pipes.report();
    }

    void run() {
        pipes.copy_until(job_ended.get(), [this] { publish(); });
        while (!pipes.drain() && !abandoned) {
            publish();
            std::this_thread::sleep_for(LogPipes::retry_interval);
        }
        publish();
        is_done = true;
        ::eventfd_write(done.get(), 1);
    }

    LogPipes pipes;  // once the thread has started, only the thread uses this
    UniqueFd job_ended;
    UniqueFd done;
    std::atomic<bool> is_done = false;
    std::atomic<bool> abandoned = false;
    std::mutex mutex;
    LogReport report;
};

LogThread::LogThread(const Launch& launch, StandardStreams& streams)
    : state_(std::make_shared<State>(launch, streams)) {}

LogThread::~LogThread() {
    state_->abandoned = true;
    if (started_ && !state_->is_done) ::eventfd_write(state_->job_ended.get(), 1);
}

std::array<pollfd, 2> LogThread::poll_fds() const {
    if (started_) return {pollfd{state_->done.get(), POLLIN}, pollfd{.fd = -1}};
    return state_->pipes.poll_fds();
}

void LogThread::on_ready() {
    if (started_) return;
    state_->job_ended.reset(::eventfd(0, EFD_CLOEXEC));
    state_->done.reset(::eventfd(0, EFD_CLOEXEC));
    try {
        if (!state_->job_ended || !state_->done)
            throw std::system_error{errno, std::generic_category()};
        std::thread{[state = state_] { state->run(); }}.detach();
        started_ = true;
    } catch (const std::system_error&) {
        // The user has run out of processes or descriptors, perhaps through this very job.
        state_->pipes.copy();
        state_->publish();
    }
}

bool LogThread::finish() {
    if (!started_) {
        auto sources = poll_fds();
        if (!poll_until(sources, Clock::now())) return true;
        on_ready();
        if (!started_) return finish();
    }
    if (!state_->is_done) ::eventfd_write(state_->job_ended.get(), 1);
    return state_->is_done;
}

LogReport LogThread::report() const {
    const std::scoped_lock lock{state_->mutex};
    return state_->report;
}

}  // namespace rmgr
