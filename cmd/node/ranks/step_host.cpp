#include "cmd/node/ranks/step_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "cmd/api/wire/stream_ends.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/ranks/step_messages.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/job/job_streams.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr int pmi_fd = 3;

std::vector<std::string> environment_for(const Step& step, std::int64_t local_rank) {
    std::vector<std::string> all = own_environment();
    std::vector<std::string> inherited = all;
    drop_own_variables(inherited);
    std::erase_if(
        all, [&](const std::string& entry) { return std::ranges::count(inherited, entry) > 0; });
    set_variables(all, step.environment);
    share_thread_counts(all, step.ranks);
    const auto set = [&](std::string_view name, std::int64_t value) {
        set_variable(all, name, std::to_string(value));
    };
    for (const char* name : {"RM_RANK", "PMI_RANK"}) set(name, step.first_rank + local_rank);
    for (const char* name : {"RM_SIZE", "PMI_SIZE"}) set(name, step.size);
    set("RM_LOCAL_RANK", local_rank);
    set("PMI_FD", pmi_fd);
    return all;
}

[[noreturn]] void become_rank(const Step& step, std::int64_t local_rank,
                              const StandardStreams& streams, int pmi) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    unblock_all_signals();
    if (step.first_rank + local_rank > 0)
        ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(streams.descriptors[1], STDOUT_FILENO);
    ::dup2(streams.descriptors[2], STDERR_FILENO);
    ::dup2(pmi, pmi_fd);
    ::fcntl(pmi_fd, F_SETFD, 0);
    const std::string cwd = step.cwd.starts_with('/')
                                ? step.cwd
                                : variable("RM_SCRATCH").value_or(".") + '/' + step.cwd;
    const std::vector<std::string> variables = environment_for(step, local_rank);
    std::vector<char*> environment = pointers_to(variables);
    const std::string node = variable("RM_NODE").value_or("");
    const bool entered = ::chdir(cwd.c_str()) == 0;
    if (entered) {
        environ = environment.data();
        ::execvp(step.command.at(0).c_str(), pointers_to(step.command).data());
    }
    const int code = errno;
    const std::string action =
        entered ? "run " + printable(step.command[0]) : "enter " + printable(cwd);
    note(system_failure(fmt::format("cannot {} on {}", action, node), code).line());
    ::_exit(code == ENOENT ? 127 : 126);
}

class Rank {
public:
    Rank(const Step& step, std::int64_t local_rank)
        : number_(step.first_rank + local_rank),
          pipes_({{}, false, true, true}),
          outputs_{{{pipes_.output(), {stream_key(number_, false), Channel::output}},
                    {pipes_.error(), {stream_key(number_, false), Channel::error}},
                    {-1, {stream_key(number_, true), Channel::output}}}},
          pmi_input_(stream_key(number_, true), Channel::input) {
        auto [ours, theirs] = socket_pair();
        pid_ = ::fork();
        if (pid_ == 0) become_rank(step, local_rank, pipes_.job_ends(), theirs.get());
        if (pid_ < 0) code_ = 126;
        pidfd_ = open_pidfd(pid_);
        pmi_ = std::move(ours);
        ::fcntl(pmi_.get(), F_SETFL, O_NONBLOCK);
        outputs_.back().fd = pmi_.get();
    }

    void add_poll_fds(std::vector<pollfd>& poll_fds) const {
        for (const Output& stream : outputs_)
            poll_fds.push_back({stream.sender.room() > 0 ? stream.fd : -1, POLLIN});
        if (!code_) poll_fds.push_back({pidfd_.get(), POLLIN});
    }

    void take(const Frame& frame) {
        if (frame.is<StreamData>()) {
            if (const auto data = frame.as<StreamData>(); data.key.task == number_)
                pmi_input_.receive(data, frame.payload());
        } else if (const auto ack = frame.as<StreamAck>(); ack.key.task == number_) {
            outputs_
                .at(ack.key.number == 1 ? 2
                                        : static_cast<std::size_t>(ack.channel == Channel::error))
                .sender.acknowledge(ack);
        }
    }

    void pump() {
        if (int status = 0; !code_ && ::waitpid(pid_, &status, WNOHANG) == pid_)
            code_ = shell_code_of(status);
        // A rank sends one PMI request at a time, so its socket always has room for the answer.
        const std::string_view answers = pmi_input_.available();
        if (!answers.empty()) ::send(pmi_.get(), answers.data(), answers.size(), MSG_NOSIGNAL);
        pmi_input_.consume(answers.size());
        for (Output& stream : outputs_) {
            while (stream.fd >= 0 && stream.sender.room() > 0) {
                std::array<char, 64 * kib> buffer;  // NOLINT(*-member-init): filled by read
                const ssize_t count =
                    ::read(stream.fd, buffer.data(), std::min(buffer.size(), stream.sender.room()));
                if (count == 0 || (count < 0 && (code_ || errno != EAGAIN))) stream.fd = -1;
                if (count <= 0) break;
                stream.sender.push({buffer.data(), static_cast<std::size_t>(count)});
            }
        }
    }

    void transmit(Link& link) {
        pmi_input_.acknowledge(link);
        for (Output& stream : outputs_) stream.sender.transmit(link);
        const auto is_done = [](const Output& stream) {
            return stream.fd < 0 && stream.sender.delivered();
        };
        if (code_ && std::ranges::all_of(outputs_, is_done) && !std::exchange(exit_reported_, true))
            link.send(RankEnded{number_, *code_});
    }

    void rewind() {
        for (Output& stream : outputs_) stream.sender.rewind();
        exit_reported_ = false;
    }

    [[nodiscard]] bool is_running() const { return !code_; }

    void signal(std::int64_t number) const {
        if (!code_) ::kill(pid_, static_cast<int>(number));
    }

private:
    struct Output {
        int fd;
        StreamSender sender;
    };

    std::int64_t number_;
    JobStreams pipes_;
    std::array<Output, 3> outputs_;
    StreamReceiver pmi_input_;
    UniqueFd pmi_;
    pid_t pid_ = 0;
    UniqueFd pidfd_;
    std::optional<std::int64_t> code_;
    bool exit_reported_ = false;
};

// Consumes one pending signal. If this process has received it, the ranks have received it too.
bool take_pending_signal(std::int64_t number) {
    sigset_t one{};
    ::sigaddset(&one, static_cast<int>(number));
    const timespec at_once{};
    return ::sigtimedwait(&one, nullptr, &at_once) > 0;
}

class StepHost {
public:
    // Returns false once the step is over.
    bool handle_order(const Frame& frame) {
        if (frame.is<Step>()) {
            const auto step = frame.as<Step>();
            for (Rank& rank : ranks_) rank.rewind();
            while (std::ssize(ranks_) < step.ranks) ranks_.emplace_back(step, std::ssize(ranks_));
        } else if (frame.is<StepSignals>()) {
            for (const auto signals = frame.as<StepSignals>().signals; signalled_ < signals.size();
                 ++signalled_) {
                if (take_pending_signal(signals[signalled_])) continue;
                for (const Rank& rank : ranks_) rank.signal(signals[signalled_]);
            }
        } else if (!frame.is<StepOver>()) {
            for (Rank& rank : ranks_) rank.take(frame);
        }
        return !frame.is<StepOver>();
    }

    [[nodiscard]] bool has_running_ranks() const {
        return std::ranges::any_of(ranks_, &Rank::is_running);
    }

    // Returns the events that `poll` reports for `wakeup`.
    short wait(Link* link, int wakeup) {
        std::vector<pollfd> poll_fds{{wakeup, POLLIN}};
        for (Rank& rank : ranks_) {
            rank.pump();
            if (link != nullptr) rank.transmit(*link);
            rank.add_poll_fds(poll_fds);
        }
        if (link != nullptr) {
            link->flush();
            poll_fds.push_back(link->interest());
        }
        if (link != nullptr || wakeup >= 0 || has_running_ranks())
            ::poll(poll_fds.data(), poll_fds.size(), -1);
        return poll_fds.front().revents;
    }

private:
    std::list<Rank> ranks_;
    std::size_t signalled_ = 0;
};

}  // namespace

void host_step(std::optional<Link> link, int wakeup,
               const std::function<std::optional<Link>()>& accept) {
    // A signal that is meant for the ranks must not end their host, because they would die with it.
    block_all_signals();
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    const bool outlives_link = wakeup >= 0;
    for (StepHost host;;) {
        const bool open = link && link->fill();
        while (const auto frame = link ? link->next() : std::nullopt) {
            if (!host.handle_order(*frame)) return;
        }
        if (!open) link.reset();
        if (!link && wakeup < 0 && !(outlives_link && host.has_running_ranks())) return;
        const short events = host.wait(link ? &*link : nullptr, wakeup);
        if ((events & POLLHUP) != 0) {
            wakeup = -1;
        } else if (auto accepted = events != 0 ? accept() : std::nullopt) {
            link = std::move(accepted);
        }
    }
}

}  // namespace rmgr
