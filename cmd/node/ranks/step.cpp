#include "cmd/node/ranks/step.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include <filesystem>
#include "cmd/api/wire/stream_ends.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/node/ranks/pmi_server.hpp"
#include "cmd/node/ranks/step_host.hpp"
#include "cmd/node/transfer/call_line.hpp"
#include "core/base/text.hpp"
#include "core/pool/disks.hpp"
#include "exec/process/children.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// After a failure, the others get a moment to say why they fail too, and then TERM.
constexpr Duration time_to_follow = 1s;
constexpr Duration grace = 10s;
// A signal for the whole job reaches each node by itself, and a host that has had it does not pass
// on ours as well.
constexpr Duration time_to_spread = 250ms;
constexpr std::size_t longest_line = 64 * kib;

// Takes whole lines, so that those of two ranks do not mix.
struct Inlet {
    StreamReceiver receiver;
    std::string partial;

    std::string take_lines(bool last) {
        partial += receiver.available();
        receiver.consume(receiver.available().size());
        std::size_t whole = partial.find_last_of("\r\n") + 1;
        if (last || partial.size() - whole > longest_line) whole = partial.size();
        std::string lines = partial.substr(0, whole);
        partial.erase(0, whole);
        return lines;
    }
};

struct RemoteRank {
    explicit RemoteRank(std::int64_t rank)
        : inlets{{{{stream_key(rank, false), Channel::output}},
                  {{stream_key(rank, false), Channel::error}},
                  {{stream_key(rank, true), Channel::output}}}},
          pmi_answers(stream_key(rank, true), Channel::input) {}

    std::array<Inlet, 3> inlets;
    StreamSender pmi_answers;
    bool ended = false;
};

struct Place {
    std::string node;
    std::int64_t first_rank = 0;
    std::int64_t ranks = 0;
    std::optional<Link> link;

    [[nodiscard]] bool is_remote() const { return node != variable("RM_NODE"); }
};

std::vector<std::int64_t> dealt(std::int64_t ranks, std::int64_t nodes) {
    std::vector<std::int64_t> counts;
    counts.reserve(static_cast<std::size_t>(nodes));
    for (std::int64_t node = 0; node < std::min(nodes, ranks); ++node)
        counts.push_back((ranks / nodes) + (node < ranks % nodes ? 1 : 0));
    return counts;
}

UniqueFd take_over_signals() {
    const sigset_t signals = block_signals(
        {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCONT, SIGURG, SIGXCPU});
    return UniqueFd{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
}

class Conductor {
public:
    Conductor(const Instance& instance, Step step, std::span<const std::string> nodes,
              Manner manner)
        : instance_(&instance),
          manner_(manner),
          step_(std::move(step)),
          counts_(dealt(step_.size, std::ssize(nodes))),
          pmi_(counts_, {[this](std::int64_t rank, const std::string& line) {
                             rank_at(rank).pmi_answers.push(line);
                         },
                         [this](std::int64_t code) { fail(code % 256 == 0 ? 1 : code); }}) {
        for (const std::int64_t count : counts_) {
            places_.push_back({nodes[places_.size()], std::ssize(ranks_), count});
            for (std::int64_t each = 0; each < count; ++each)
                ranks_.emplace_back(std::ssize(ranks_));
        }
    }

    int run() {
        const UniqueFd lifeline = post_guard();
        for (Place& place : places_) connect(place);
        const UniqueFd signals = take_over_signals();
        set_process_name(conductor_name);  // only now, or our children would have it too
        while (!std::ranges::all_of(ranks_, &RemoteRank::ended)) {
            wait(signals.get());
            if (signalfd_siginfo received{}; ::read(signals.get(), &received, sizeof received) > 0)
                to_forward_.emplace_back(Clock::now() + time_to_spread, received.ssi_signo);
            for (; !to_forward_.empty() && to_forward_.front().first <= Clock::now();
                 to_forward_.pop_front())
                signal(to_forward_.front().second);
            if (Clock::now() >= next_blow_) {
                signal(terminated_ ? SIGKILL : SIGTERM);
                next_blow_ = std::exchange(terminated_, true) ? Clock::time_point::max()
                                                              : Clock::now() + grace;
            }
            for (Place& place : places_) hear(place);
        }
        for (Place& place : places_) {
            place.link.value().send(StepOver{});
            place.link.value().flush();
        }
        ::send(lifeline.get(), ".", 1, MSG_NOSIGNAL);
        return static_cast<int>(code_);
    }

private:
    RemoteRank& rank_at(std::int64_t rank) { return ranks_.at(static_cast<std::size_t>(rank)); }
    std::span<RemoteRank> ranks_of(const Place& place) {
        return std::span{ranks_}.subspan(static_cast<std::size_t>(place.first_rank),
                                         static_cast<std::size_t>(place.ranks));
    }

    [[nodiscard]] CallLine dial(const Place& place) const {
        const message::Dial call{message::Errand::ranks, own_attempt(), place.node, token_};
        return until_reached([&] { return CallLine::dial(*instance_, call); });
    }

    // Another node cannot tell a broken line from our death. So a child of ours ends the ranks
    // there if the returned socket closes with nothing said.
    [[nodiscard]] UniqueFd post_guard() const {
        if (std::ranges::none_of(places_, &Place::is_remote)) return {};
        auto pair = socket_pair();
        const int theirs = pair.second.get();
        in_child([&] { guard(theirs); }, theirs);
        return std::move(pair.first);
    }

    void guard(int lifeline) const {
        detach_from_terminal();
        block_signals({SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
        pollfd closed{lifeline, POLLIN};
        ::poll(&closed, 1, -1);
        if (char word = 0; ::read(lifeline, &word, 1) == 1) return;
        for (const Place& place : places_) {
            if (!place.is_remote()) continue;
            CallLine line = dial(place);
            line.send(StepOver{});
            line.fail({ErrorKind::system, "`launch` was killed"});
        }
    }

    // While a node cannot be reached, its ranks run on.
    void connect(Place& place) {
        if (place.is_remote()) {
            place.link = dial(place).take_link();
        } else if (place.link) {
            throw Error{ErrorKind::system, "the process that ran this node's ranks was killed"};
        } else {
            auto pair = socket_pair();
            const int theirs = pair.second.get();
            in_child([&] { host_step(Link{UniqueFd{theirs}}, -1, {}); }, theirs);
            place.link.emplace(std::move(pair.first));
        }
        step_.first_rank = place.first_rank;
        step_.ranks = place.ranks;
        place.link->send(step_);
        place.link->send(signals_);
        for (RemoteRank& rank : ranks_of(place)) rank.pmi_answers.rewind();
    }

    void wait(int signals) {
        std::vector<pollfd> interests{{signals, POLLIN}};
        for (Place& place : places_) {
            Link& link = place.link.value();
            for (RemoteRank& rank : ranks_of(place)) {
                rank.pmi_answers.transmit(link);
                for (Inlet& inlet : rank.inlets) inlet.receiver.acknowledge(link);
            }
            link.flush();
            interests.push_back(link.interest());
        }
        ::poll(interests.data(), interests.size(),
               next_blow_ == Clock::time_point::max() && to_forward_.empty() ? -1 : 50);
    }

    void hear(Place& place) {
        const bool open = place.link.value().fill();
        while (const auto frame = place.link.value().next()) {
            if (frame->is<StreamData>()) take(frame->as<StreamData>(), frame->payload());
            if (frame->is<RankEnded>()) take(frame->as<RankEnded>(), place);
            if (!frame->is<StreamAck>()) continue;
            const auto ack = frame->as<StreamAck>();
            rank_at(ack.key.task).pmi_answers.acknowledge(ack);
        }
        if (!open) connect(place);
    }

    void pass_on(int stream, std::int64_t rank, std::string_view lines) const {
        std::string labelled;
        while (manner_.labels && !lines.empty()) {
            const std::string_view line =
                lines.substr(0, std::min(lines.find('\n'), lines.size()) + 1);
            labelled +=
                fmt::format("{:>{}}: {}", rank, std::to_string(ranks_.size() - 1).size(), line);
            lines.remove_prefix(line.size());
        }
        write_all(stream, manner_.labels ? labelled : lines);
    }

    void take(const StreamData& data, std::string_view bytes) {
        const bool is_pmi = data.key.number == 1;
        const bool is_error = data.channel == Channel::error;
        Inlet& inlet =
            rank_at(data.key.task).inlets.at(is_pmi ? 2 : static_cast<std::size_t>(is_error));
        inlet.receiver.receive(data, bytes);
        const std::string lines = inlet.take_lines(false);
        if (!is_pmi) pass_on(is_error ? STDERR_FILENO : STDOUT_FILENO, data.key.task, lines);
        for (const std::string_view line : split(is_pmi ? std::string_view{lines} : "", '\n')) {
            if (!line.empty()) pmi_.take(data.key.task, line);
        }
    }

    void take(const RankEnded& ending, const Place& place) {
        RemoteRank& rank = rank_at(ending.rank);
        if (std::exchange(rank.ended, true)) return;
        const auto finish = [&](int stream, Inlet& inlet) {
            const std::string rest = inlet.take_lines(true);
            pass_on(stream, ending.rank, rest.empty() || ranks_.size() == 1 ? rest : rest + '\n');
        };
        finish(STDOUT_FILENO, rank.inlets[0]);
        finish(STDERR_FILENO, rank.inlets[1]);
        if (ending.code == 0) return;
        if (code_ == 0 && ranks_.size() > 1)
            write_all(STDERR_FILENO, fmt::format("rmgr: rank {} on {} ended with {}\n", ending.rank,
                                                 place.node, ending.code));
        if (manner_.outlives_failure) {
            code_ = std::max(code_, ending.code);
        } else {
            fail(ending.code);
        }
    }

    void fail(std::int64_t code) {
        if (std::exchange(failed_, true)) return;
        code_ = code;
        next_blow_ = Clock::now() + time_to_follow;
    }

    void signal(int number) {
        signals_.signals.push_back(number);
        for (Place& place : places_) place.link.value().send(signals_);
    }

    const Instance* instance_;
    Manner manner_;
    Step step_;
    std::vector<std::int64_t> counts_;
    PmiServer pmi_;
    std::string token_ = new_token();
    std::vector<Place> places_;
    std::vector<RemoteRank> ranks_;
    std::deque<std::pair<Clock::time_point, int>> to_forward_;
    StepSignals signals_;
    std::int64_t code_ = 0;
    bool terminated_ = false;
    bool failed_ = false;
    Clock::time_point next_blow_ = Clock::time_point::max();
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
             Manner manner) {
    return Conductor{instance, std::move(step), nodes, manner}.run();
}

}  // namespace rmgr
