#include "cmd/node/ranks/step_controller.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <filesystem>

#include "cmd/api/wire/stream_ends.hpp"
#include "cmd/client/routed_connection.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/ranks/pmi_server.hpp"
#include "cmd/node/ranks/step_host.hpp"
#include "core/base/text.hpp"
#include "core/pool/disks.hpp"
#include "exec/process/children.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/process/watchdog.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// After one rank fails, the others get this long to print their own errors before TERM.
constexpr Duration failure_delay = 1s;
constexpr Duration grace = 10s;
// A signal for the whole job reaches each node directly. We forward ours after this delay, so that
// a host which has already had the signal does not deliver it twice.
constexpr Duration signal_delay = 250ms;
constexpr std::size_t max_line_length = 64 * kib;

// Output is passed on in whole lines, so that the lines of two ranks do not mix.
struct LineBuffer {
    StreamReceiver receiver;
    std::string partial;

    std::string take_lines(bool last) {
        partial += receiver.available();
        receiver.consume(receiver.available().size());
        std::size_t whole = partial.find_last_of("\r\n") + 1;
        if (last || partial.size() - whole > max_line_length) whole = partial.size();
        std::string lines = partial.substr(0, whole);
        partial.erase(0, whole);
        return lines;
    }
};

struct RemoteRank {
    explicit RemoteRank(std::int64_t rank)
        : buffers{{{{stream_key(rank, false), Channel::output}},
                   {{stream_key(rank, false), Channel::error}},
                   {{stream_key(rank, true), Channel::output}}}},
          pmi_answers(stream_key(rank, true), Channel::input) {}

    std::array<LineBuffer, 3> buffers;
    StreamSender pmi_answers;
    bool ended = false;
};

struct StepNode {
    std::string node;
    std::int64_t first_rank = 0;
    std::int64_t ranks = 0;
    std::optional<Link> link;

    [[nodiscard]] bool is_remote() const { return node != variable("RM_NODE"); }
};

std::vector<std::int64_t> ranks_per_node(std::int64_t ranks, std::int64_t nodes) {
    std::vector<std::int64_t> counts;
    counts.reserve(static_cast<std::size_t>(nodes));
    for (std::int64_t node = 0; node < std::min(nodes, ranks); ++node)
        counts.push_back((ranks / nodes) + (node < ranks % nodes ? 1 : 0));
    return counts;
}

class StepController {
public:
    StepController(const Instance& instance, Step step, std::span<const std::string> nodes,
                   StepOptions options)
        : instance_(&instance),
          options_(options),
          step_(std::move(step)),
          counts_(ranks_per_node(step_.size, std::ssize(nodes))),
          pmi_(counts_, {[this](std::int64_t rank, const std::string& line) {
                             rank_at(rank).pmi_answers.push(line);
                         },
                         [this](std::int64_t code) { fail(code % 256 == 0 ? 1 : code); }}) {
        for (const std::int64_t count : counts_) {
            nodes_.push_back({nodes[nodes_.size()], std::ssize(ranks_), count});
            for (std::int64_t each = 0; each < count; ++each)
                ranks_.emplace_back(std::ssize(ranks_));
        }
    }

    int run() {
        const std::optional<Watchdog> watchdog = start_watchdog();
        for (StepNode& target : nodes_) connect(target);
        const UniqueFd signals = open_signal_fd({SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2,
                                                 SIGALRM, SIGCONT, SIGURG, SIGXCPU});
        // The name is set only now, because our children would inherit it.
        set_process_name(step_controller_name);
        while (!std::ranges::all_of(ranks_, &RemoteRank::ended)) {
            wait(signals.get());
            if (signalfd_siginfo received{}; ::read(signals.get(), &received, sizeof received) > 0)
                to_forward_.emplace_back(Clock::now() + signal_delay, received.ssi_signo);
            for (; !to_forward_.empty() && to_forward_.front().first <= Clock::now();
                 to_forward_.pop_front())
                signal(to_forward_.front().second);
            if (Clock::now() >= next_kill_) {
                signal(terminated_ ? SIGKILL : SIGTERM);
                next_kill_ = std::exchange(terminated_, true) ? Clock::time_point::max()
                                                              : Clock::now() + grace;
            }
            for (StepNode& target : nodes_) on_ready(target);
        }
        for (StepNode& target : nodes_) {
            target.link.value().send(StepOver{});
            target.link.value().flush();
        }
        if (watchdog) watchdog->disarm();
        return static_cast<int>(code_);
    }

private:
    RemoteRank& rank_at(std::int64_t rank) { return ranks_.at(static_cast<std::size_t>(rank)); }
    std::span<RemoteRank> ranks_of(const StepNode& target) {
        return std::span{ranks_}.subspan(static_cast<std::size_t>(target.first_rank),
                                         static_cast<std::size_t>(target.ranks));
    }

    [[nodiscard]] RoutedConnection open_connection(const StepNode& target) const {
        const message::OpenRoute call{message::RoutePurpose::ranks, own_attempt(), target.node,
                                      token_};
        return retry_until_reachable([&] { return RoutedConnection::open(*instance_, call); });
    }

    // Another node cannot tell a broken connection from our death, so a watchdog ends its ranks.
    [[nodiscard]] std::optional<Watchdog> start_watchdog() const {
        if (std::ranges::none_of(nodes_, &StepNode::is_remote)) return std::nullopt;
        return Watchdog{{SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2},
                        [this](std::string_view /*notes*/) { end_remote_ranks(); }};
    }

    void end_remote_ranks() const {
        for (const StepNode& target : nodes_) {
            if (!target.is_remote()) continue;
            RoutedConnection connection = open_connection(target);
            connection.send(StepOver{});
            connection.fail({ErrorKind::system, "'rmgr launch' was killed"});
        }
    }

    // The ranks on a node keep running while that node cannot be reached.
    void connect(StepNode& target) {
        if (target.is_remote()) {
            target.link = open_connection(target).take_link();
        } else if (target.link) {
            throw Error{ErrorKind::system, "the process that ran this node's ranks was killed"};
        } else {
            const auto host = [](int socket) { host_step(Link{UniqueFd{socket}}, -1, {}); };
            target.link.emplace(in_connected_child(host).socket);
        }
        step_.first_rank = target.first_rank;
        step_.ranks = target.ranks;
        target.link->send(step_);
        target.link->send(signals_);
        for (RemoteRank& rank : ranks_of(target)) rank.pmi_answers.rewind();
    }

    void wait(int signals) {
        std::vector<pollfd> poll_fds{{signals, POLLIN}};
        for (StepNode& target : nodes_) {
            Link& link = target.link.value();
            for (RemoteRank& rank : ranks_of(target)) {
                rank.pmi_answers.transmit(link);
                for (LineBuffer& buffer : rank.buffers) buffer.receiver.acknowledge(link);
            }
            link.flush();
            poll_fds.push_back(link.interest());
        }
        ::poll(poll_fds.data(), poll_fds.size(),
               next_kill_ == Clock::time_point::max() && to_forward_.empty() ? -1 : 50);
    }

    void on_ready(StepNode& target) {
        const bool open = target.link.value().fill();
        while (const auto frame = target.link.value().next()) {
            if (frame->is<StreamData>()) take(frame->as<StreamData>(), frame->payload());
            if (frame->is<RankEnded>()) take(frame->as<RankEnded>(), target);
            if (!frame->is<StreamAck>()) continue;
            const auto ack = frame->as<StreamAck>();
            rank_at(ack.key.task).pmi_answers.acknowledge(ack);
        }
        if (!open) connect(target);
    }

    void print_lines(int stream, std::int64_t rank, std::string_view lines) const {
        std::string labelled;
        while (options_.labels && !lines.empty()) {
            const std::string_view line =
                lines.substr(0, std::min(lines.find('\n'), lines.size()) + 1);
            labelled +=
                fmt::format("{:>{}}: {}", rank, std::to_string(ranks_.size() - 1).size(), line);
            lines.remove_prefix(line.size());
        }
        write_all(stream, options_.labels ? labelled : lines);
    }

    void take(const StreamData& data, std::string_view bytes) {
        const bool is_pmi = data.key.number == 1;
        const bool is_error = data.channel == Channel::error;
        LineBuffer& buffer =
            rank_at(data.key.task).buffers.at(is_pmi ? 2 : static_cast<std::size_t>(is_error));
        buffer.receiver.receive(data, bytes);
        const std::string lines = buffer.take_lines(false);
        if (!is_pmi) print_lines(is_error ? STDERR_FILENO : STDOUT_FILENO, data.key.task, lines);
        for (const std::string_view line : split(is_pmi ? std::string_view{lines} : "", '\n')) {
            if (!line.empty()) pmi_.take(data.key.task, line);
        }
    }

    void take(const RankEnded& ending, const StepNode& target) {
        RemoteRank& rank = rank_at(ending.rank);
        if (std::exchange(rank.ended, true)) return;
        const auto finish = [&](int stream, LineBuffer& buffer) {
            const std::string rest = buffer.take_lines(true);
            print_lines(stream, ending.rank,
                        rest.empty() || ranks_.size() == 1 ? rest : rest + '\n');
        };
        finish(STDOUT_FILENO, rank.buffers[0]);
        finish(STDERR_FILENO, rank.buffers[1]);
        if (ending.code == 0) return;
        if (code_ == 0 && ranks_.size() > 1)
            note(fmt::format("rank {} on {} exited with code {}", ending.rank, target.node,
                             ending.code));
        if (options_.continues_after_failure) {
            code_ = std::max(code_, ending.code);
        } else {
            fail(ending.code);
        }
    }

    void fail(std::int64_t code) {
        if (std::exchange(failed_, true)) return;
        code_ = code;
        next_kill_ = Clock::now() + failure_delay;
    }

    void signal(int number) {
        signals_.signals.push_back(number);
        for (StepNode& target : nodes_) target.link.value().send(signals_);
    }

    const Instance* instance_;
    StepOptions options_;
    Step step_;
    std::vector<std::int64_t> counts_;
    PmiServer pmi_;
    std::string token_ = new_token();
    std::vector<StepNode> nodes_;
    std::vector<RemoteRank> ranks_;
    std::deque<std::pair<Clock::time_point, int>> to_forward_;
    StepSignals signals_;
    std::int64_t code_ = 0;
    bool terminated_ = false;
    bool failed_ = false;
    Clock::time_point next_kill_ = Clock::time_point::max();
};

}  // namespace

Step step_of(std::vector<std::string> command, std::vector<std::string> environment) {
    Step step{std::move(command), std::move(environment), std::filesystem::current_path()};
    // Each node has a scratch directory of its own.
    if (const auto scratch = variable("RM_SCRATCH"); scratch && is_within(step.cwd, *scratch))
        step.cwd = '.' + step.cwd.substr(scratch->size());
    std::erase_if(step.environment,
                  [](const std::string& entry) { return entry.starts_with("PWD="); });
    return step;
}

int run_step(const Instance& instance, Step step, std::span<const std::string> nodes,
             StepOptions options) {
    return StepController{instance, std::move(step), nodes, options}.run();
}

}  // namespace rmgr
