#include "cmd/cli/run/foreground_job.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cmd/cli/output/print.hpp"
#include "cmd/client/broker_wait.hpp"
#include "cmd/client/waiting.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::chrono::seconds quiet_wait{1};
// No event reports a new broker, or that a shell has moved this command to the foreground.
constexpr int recheck_ms = 250;
// After a signal to end, this process waits this long for a stalled reader of its output.
constexpr int stalled_reader_ms = 1000;
// Three presses of Ctrl-] cancel a job that ignores every other key.
constexpr char escape_key = '\x1d';
constexpr int escape_presses = 3;

pollfd watch(bool wanted, int fd, int events) {
    return {.fd = wanted ? fd : -1, .events = static_cast<short>(events)};
}

void explain_wait(const JobRecord& job) {
    if (job.state == JobState::running || has_ended(job.state)) return;
    note(fmt::format("job {} is {}{}; Ctrl-C cancels it", job.id.value_or(0), name_of(job.state),
                     job.detail ? ": " + printable(*job.detail) : ""));
}

}  // namespace

ForegroundJob::ForegroundJob(Client& client, message::Submit request)
    : client_(&client),
      request_(std::move(request)),
      uses_terminal_(request_.attachment && request_.attachment->terminal) {}

ForegroundJob::Outcome ForegroundJob::run() {
    client_->link();  // This connects while Ctrl-C can still interrupt a slow broker start.
    // Blocking the last two turns them into errors of `write` and `read`.
    signals_ =
        catch_signals({SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH, SIGCONT, SIGPIPE, SIGTTIN});
    client_->send(request_);
    while (!leaving_ && (!outcome_.job || has_output())) poll_once();
    raw_mode_.reset();
    outcome_.ctrl_c = ctrl_c_;
    outcome_.output_written = streams_ ? streams_->written() : 0;
    return outcome_;
}

bool ForegroundJob::has_output_for(int fd) const {
    return streams_ && streams_->has_output_for(fd);
}

bool ForegroundJob::has_output() const {
    return has_output_for(STDOUT_FILENO) || has_output_for(STDERR_FILENO);
}

int ForegroundJob::poll_timeout_ms(bool input_is_blocked) const {
    if (outcome_.interrupted && has_output()) return stalled_reader_ms;
    if (!connected_ || input_is_blocked) return recheck_ms;
    if (!explain_wait_at_) return -1;
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(*explain_wait_at_ - Clock::now());
    return std::max(static_cast<int>(left.count()), 0);
}

void ForegroundJob::poll_once() {
    const bool listening = connected_ && !outcome_.job;
    pollfd link_source{.fd = -1};
    if (listening) {
        Link& link = client_->link();
        if (streams_) streams_->transmit(link);
        link.flush();
        link_source = link.interest();
    }
    const bool wants_input = listening && streams_ && streams_->wants_input() &&
                             (!uses_terminal_ || halt_ == Halt::none);
    const bool input_is_blocked = wants_input && in_background();
    std::array sources{link_source, watch(true, signals_.get(), POLLIN),
                       watch(wants_input && !input_is_blocked, STDIN_FILENO, POLLIN),
                       watch(has_output_for(STDOUT_FILENO), STDOUT_FILENO, POLLOUT),
                       watch(has_output_for(STDERR_FILENO), STDERR_FILENO, POLLOUT)};
    const std::chrono::milliseconds timeout{poll_timeout_ms(input_is_blocked)};
    const bool ready = poll_broker(client_->instance(), sources,
                                   timeout.count() < 0 ? Deadline{} : Clock::now() + timeout);
    leaving_ = !ready && outcome_.interrupted && has_output();

    if (sources[0].revents != 0) read_link();
    if (sources[1].revents != 0) read_signal();
    if (sources[2].revents != 0 && streams_) read_input(*streams_);
    if (streams_ && !streams_->write_output()) {
        outcome_ = {.interrupted = SIGPIPE};
        leaving_ = true;
    }
    if (!connected_ && !leaving_ && client_->try_connect()) reattach();
    if (connected_ && id_ && explain_wait_at_ && Clock::now() >= *explain_wait_at_) {
        explain_wait_at_.reset();
        client_->send(message::List{.select = {.ids = {*id_}}});
    }
}

void ForegroundJob::enter_raw_mode() {
    if (uses_terminal_ && !raw_mode_ && halt_ == Halt::none) raw_mode_.emplace();
}

void ForegroundJob::read_input(RunStreams& streams) {
    const std::string keys = streams.read_input();
    if (!raw_mode_) return;
    for (const char key : keys) {
        if (key == raw_mode_->interrupt_key()) ctrl_c_ = CtrlC::only_the_job;
        escapes_in_a_row_ = key == escape_key ? escapes_in_a_row_ + 1 : 0;
        if (escapes_in_a_row_ == escape_presses) {
            escapes_in_a_row_ = 0;
            on_interrupt(SIGTERM);
        }
    }
}

void ForegroundJob::read_link() {
    const bool open = client_->link().fill();
    while (const auto frame = client_->next()) on_frame(*frame);
    if (!open && !outcome_.job) on_connection_lost();
}

void ForegroundJob::on_frame(const Frame& frame) {
    if (frame.is<message::Submitted>()) {
        on_submitted(frame.as<message::Submitted>());
    } else if (frame.is<StreamRewind>()) {
        on_rewind(frame.as<StreamRewind>());
    } else if (frame.is<message::Finished>()) {
        outcome_.job = frame.as<message::Finished>().job;
        explain_wait_at_.reset();
    } else if (frame.is<message::JobPage>()) {
        if (!streams_) explain_wait(frame.as<message::JobPage>().jobs.at(0));
    } else if (frame.is<HaltReport>()) {
        on_halt(frame.as<HaltReport>());
    } else if (streams_) {
        streams_->receive(frame);
    }
}

void ForegroundJob::on_submitted(const message::Submitted& reply) {
    if (!id_) {
        for (const std::string& warning : reply.warnings) note(printable(warning));
        explain_wait_at_ = Clock::now() + quiet_wait;
    }
    id_ = reply.id;
    if (id_) lend_cpus(*client_, {RangeSet{*id_}});
    if (outcome_.interrupted) send_cancel();  // The last broker may have missed the cancel.
}

void ForegroundJob::on_rewind(const StreamRewind& rewind) {
    explain_wait_at_.reset();
    if (!streams_) streams_.emplace(rewind.key, !request_.job.input);
    streams_->rewind();
    enter_raw_mode();
    send_size();
}

// A paused or stopped job reads no keys, so the terminal leaves raw mode and Ctrl-C works here.
void ForegroundJob::on_halt(const HaltReport& news) {
    if (std::exchange(halt_, news.halt) == news.halt) return;
    if (halt_ == Halt::none) {
        enter_raw_mode();
        return;
    }
    raw_mode_.reset();
    const JobId id = news.key.job;
    note(
        halt_ == Halt::paused
            ? fmt::format("job {0} is paused until 'rmgr resume {0}'; Ctrl-C cancels it", id)
            : fmt::format("job {0} has stopped until 'rmgr signal --process-tree CONT {0}'; Ctrl-C "
                          "cancels it",
                          id));
}

void ForegroundJob::on_connection_lost() {
    try {
        client_->reconnect();
        reattach();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::unreachable || !id_) throw;
        connected_ = false;
        raw_mode_.reset();  // Ctrl-C must reach this process.
        note(
            fmt::format("the broker is not running; job {} is kept, and continues here after "
                        "'rmgr start'",
                        *id_));
    }
}

void ForegroundJob::reattach() {
    connected_ = true;
    if (id_) {
        client_->send(message::Attach{*id_, request_.token});
    } else {
        client_->send(request_);  // If the last broker stored the job, its token finds it.
    }
}

void ForegroundJob::read_signal() {
    signalfd_siginfo caught{};
    if (::read(signals_.get(), &caught, sizeof caught) != sizeof caught) return;
    const auto number = static_cast<int>(caught.ssi_signo);
    if (number == SIGINT && caught.ssi_code == SI_KERNEL) ctrl_c_ = CtrlC::our_group;
    if (number == SIGCONT && raw_mode_) raw_mode_->reapply();
    if (number == SIGCONT || number == SIGWINCH) {
        send_size();
    } else if (number != SIGPIPE && number != SIGTTIN) {
        on_interrupt(number);
    }
}

void ForegroundJob::on_interrupt(int signal) {
    const bool reachable = connected_ && id_ && !outcome_.job;
    const bool from_keyboard = signal == SIGINT || signal == SIGQUIT;
    if (!reachable || outcome_.interrupted) {
        // The broker cancels a job whose client has gone.
        outcome_ = {.interrupted = signal};
        leaving_ = true;
    } else if (from_keyboard && streams_ && halt_ == Halt::none &&
               !std::exchange(passed_interrupt_, true)) {
        client_->send(message::Change{.action = message::Action::signal,
                                      .select = {.ids = {*id_}},
                                      .signal = signal,
                                      .reach = SignalReach::tree});
    } else {
        outcome_.interrupted = signal;
        send_cancel();
    }
}

void ForegroundJob::send_cancel() {
    if (!id_) return;
    client_->send(message::Change{.action = message::Action::cancel, .select = {.ids = {*id_}}});
}

void ForegroundJob::send_size() {
    if (!uses_terminal_ || !streams_ || !connected_) return;
    client_->link().send(Resize{streams_->key(), terminal_size()});
}

}  // namespace rmgr::cli
