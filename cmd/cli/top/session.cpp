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

constexpr Duration broker_patience = 3s;
// The answer to a key is waited for this long, which saves drawing a page without its content.
constexpr Duration answer_patience = 100ms;

// Stops as Ctrl-Z would have, so that the shell says the usual.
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
    void take_news();
    void fit();
    void send_focus();
    void draw();

    Feed* feed_;
    UniqueFd signals_ =
        catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH});
    Viewer viewer_;
    TerminalSize size_;
    News news_;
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
        // After `bg`, the terminal is another's. This stops us again, until `fg`.
        const bool background = in_background();
        background ? static_cast<void>(::raise(SIGTTOU)) : draw();

        const bool is_waiting =
            news_.busy_since && Clock::now() < *news_.busy_since + broker_patience;
        std::array<pollfd, 3> sources{
            {{signals_.get(), POLLIN},
             {feed_->news().fd(), POLLIN},
             {STDIN_FILENO, static_cast<short>(background ? 0 : POLLIN)}}};
        poll_until(sources,
                   is_waiting ? Deadline{*news_.busy_since + broker_patience} : Deadline{});
        if ((sources[2].revents & (POLLHUP | POLLERR)) != 0) return 128 + SIGHUP;
        take_news();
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
            // If it was SIGSTOP that stopped us, a shell has since set the terminal its own way.
            if (!in_background()) Display::leave();
        } else if (number == SIGWINCH) {
            Display::distrust();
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
            Display::distrust();
            feed_->wishes().post([](Wishes& wishes) { wishes.reload = true; });
        }
        if (reaction.cancel) {
            ++cancels_sent_;
            feed_->wishes().post(
                [&](Wishes& wishes) { wishes.cancels.push_back(*reaction.cancel); });
        }
        send_focus();
        const Deadline deadline = Clock::now() + answer_patience;
        while (!viewer_.is_answered() && Clock::now() < deadline) {
            await_readable(feed_->news().fd(), deadline);
            take_news();
            send_focus();
        }
    }
}

void Session::take_news() {
    const News before =
        std::exchange(news_, feed_->news().take([](News& left) { left.remark.reset(); }));
    if (news_.failure) std::rethrow_exception(news_.failure);
    if (news_.scene != before.scene) viewer_.show(news_.scene);
    if (news_.remark) {
        viewer_.remark(*news_.remark);
        Display::distrust();  // a new broker may have had something to say as it started
    }
    const bool is_stuck = news_.busy_since && Clock::now() >= *news_.busy_since + broker_patience;
    viewer_.set_outage(is_stuck ? "the broker, or the disk of a log, does not answer"
                                : news_.outage);
}

void Session::fit() {
    size_ = terminal_size();
    size_.rows = std::max<std::int64_t>(size_.rows, 1);
    viewer_.resize({size_.columns, Screen::of_stdout().colour},
                   static_cast<std::size_t>(size_.rows));
}

void Session::send_focus() {
    if (std::exchange(sent_, viewer_.focus()) == viewer_.focus()) return;
    feed_->wishes().post([&](Wishes& wishes) { wishes.focus = sent_; });
}

void Session::draw() {
    send_focus();
    Display::draw(viewer_.paint(), static_cast<std::size_t>(size_.columns),
                  static_cast<std::size_t>(size_.rows));
}

bool Session::finish_cancels() {
    const Deadline deadline = Clock::now() + broker_patience;
    while (news_.cancels_done < cancels_sent_) {
        if (Clock::now() >= deadline) return false;
        await_readable(feed_->news().fd(), deadline);
        news_ = feed_->news().take([](News& left) { left.remark.reset(); });
        if (news_.remark) note(*news_.remark);
    }
    return true;
}

}  // namespace

void run_session(Client client, const Selector& filter) {
    // In the background this stops us until `fg`, before the shell's settings are taken for ours.
    ::tcdrain(STDIN_FILENO);
    Feed feed{std::move(client), filter, Screen::of_stdout()};
    try {
        Session session{feed};
        const int code = session.run();
        if (session.finish_cancels()) ::_exit(code);
        throw Error{ErrorKind::unreachable, "the broker has not answered a cancel",
                    "look in 'rmgr queue'"};
    } catch (const std::exception& failure) {
        ::_exit(report_failure(failure));
    }
}

}  // namespace rmgr::cli::top
