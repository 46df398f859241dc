#include "cmd/cli/top/session.hpp"

#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "cmd/cli/run/terminal.hpp"
#include "cmd/cli/top/feed.hpp"
#include "cmd/cli/top/viewer.hpp"
#include "exec/process/self.hpp"

namespace rmgr::cli::top {
namespace {

using namespace std::chrono_literals;

constexpr Duration broker_timeout = 3s;
// After a key, the session waits this long for data, so that it does not draw an empty page first.
constexpr Duration key_reply_timeout = 100ms;

// Stops the process as Ctrl-Z normally does, so that the shell prints its usual message.
void suspend() {
    Display::leave();
    const auto handler = std::signal(SIGTSTP, SIG_DFL);
    const sigset_t stop = block_signals({SIGTSTP});
    ::raise(SIGTSTP);
    ::pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    std::signal(SIGTSTP, handler);
}

class Session {
public:
    explicit Session(Feed& feed) : feed_(&feed) {}

    // Returns the exit code.
    int run();
    // A cancel that was confirmed just before quitting is still carried out.
    bool finish_cancels();

private:
    void take_signals();
    void take_keys();
    void take_updates();
    void fit();
    void send_focus();
    void draw();

    Feed* feed_;
    UniqueFd signals_ =
        catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH});
    Viewer viewer_;
    TerminalSize size_;
    FeedUpdate latest_;
    Focus sent_;
    std::size_t cancels_sent_ = 0;
    std::optional<int> exit_code_;
};

int Session::run() {
    const Display display;
    fit();
    send_focus();
    std::thread{&Feed::run, feed_}.detach();
    for (;;) {
        // After `bg`, another process has the terminal. SIGTTOU stops this one again, until `fg`.
        const bool background = in_background();
        background ? static_cast<void>(::raise(SIGTTOU)) : draw();

        const bool is_waiting =
            latest_.busy_since && Clock::now() < *latest_.busy_since + broker_timeout;
        std::array<pollfd, 3> sources{
            {{signals_.get(), POLLIN},
             {feed_->updates().fd(), POLLIN},
             {STDIN_FILENO, static_cast<short>(background ? 0 : POLLIN)}}};
        poll_until(sources,
                   is_waiting ? Deadline{*latest_.busy_since + broker_timeout} : Deadline{});
        if ((sources[2].revents & (POLLHUP | POLLERR)) != 0) return 128 + SIGHUP;
        take_updates();
        if (sources[0].revents != 0) {
            take_signals();
        } else if (sources[2].revents != 0) {
            take_keys();
        }
        if (exit_code_) return *exit_code_;
    }
}

void Session::take_signals() {
    for (signalfd_siginfo caught{}; ::read(signals_.get(), &caught, sizeof caught) > 0;) {
        const int number = static_cast<int>(caught.ssi_signo);
        if (number == SIGTSTP) {
            suspend();
        } else if (number == SIGCONT) {
            // After a SIGSTOP, the shell has restored its own terminal settings.
            if (!in_background()) Display::leave();
        } else if (number == SIGWINCH) {
            Display::invalidate();
        } else {
            exit_code_ = 128 + number;
        }
    }
    fit();
    send_focus();
}

void Session::take_keys() {
    for (const char key : Display::take_keys()) {
        const Reaction reaction = viewer_.press(key);
        if (reaction.quit) {
            exit_code_ = exit_done;
            return;
        }
        if (reaction.reload) {
            Display::invalidate();
            feed_->requests().post([](FeedRequests& requests) { requests.reload = true; });
        }
        if (reaction.cancel) {
            ++cancels_sent_;
            feed_->requests().post(
                [&](FeedRequests& requests) { requests.cancels.push_back(*reaction.cancel); });
        }
        send_focus();
        const Deadline deadline = Clock::now() + key_reply_timeout;
        while (!viewer_.is_answered() && Clock::now() < deadline) {
            await_readable(feed_->updates().fd(), deadline);
            take_updates();
            send_focus();
        }
    }
}

void Session::take_updates() {
    const FeedUpdate before = std::exchange(
        latest_, feed_->updates().take([](FeedUpdate& left) { left.notice.reset(); }));
    if (latest_.failure) std::rethrow_exception(latest_.failure);
    if (latest_.scene != before.scene) viewer_.show(latest_.scene);
    if (latest_.notice) {
        viewer_.notice(*latest_.notice);
        Display::invalidate();  // A new broker may have printed a message when it started.
    }
    const bool is_stuck =
        latest_.busy_since && Clock::now() >= *latest_.busy_since + broker_timeout;
    viewer_.set_outage(is_stuck ? "the broker, or the disk of a log, does not answer"
                                : latest_.outage);
}

void Session::fit() {
    size_ = terminal_size();
    size_.rows = std::max<std::int64_t>(size_.rows, 1);
    viewer_.resize({size_.columns, Screen::of_stdout().colour},
                   static_cast<std::size_t>(size_.rows));
}

void Session::send_focus() {
    if (std::exchange(sent_, viewer_.focus()) == viewer_.focus()) return;
    feed_->requests().post([&](FeedRequests& requests) { requests.focus = sent_; });
}

void Session::draw() {
    send_focus();
    Display::draw(viewer_.paint(), static_cast<std::size_t>(size_.columns),
                  static_cast<std::size_t>(size_.rows));
}

bool Session::finish_cancels() {
    const Deadline deadline = Clock::now() + broker_timeout;
    while (latest_.cancels_done < cancels_sent_) {
        if (Clock::now() >= deadline) return false;
        await_readable(feed_->updates().fd(), deadline);
        latest_ = feed_->updates().take([](FeedUpdate& left) { left.notice.reset(); });
        if (latest_.notice) note(*latest_.notice);
    }
    return true;
}

}  // namespace

void run_session(Client client, const Selector& filter) {
    // In the background this stops the process until `fg`, so that ncurses does not save the
    // settings of the shell's prompt.
    ::tcdrain(STDIN_FILENO);
    Feed feed{std::move(client), filter, Screen::of_stdout()};
    try {
        Session session{feed};
        const int code = session.run();
        if (session.finish_cancels()) ::_exit(code);
        throw Error{ErrorKind::unreachable, "the broker has not confirmed a cancel",
                    "check the job with 'rmgr queue'"};
    } catch (const std::exception& failure) {
        ::_exit(report_failure(failure));
    }
}

}  // namespace rmgr::cli::top
