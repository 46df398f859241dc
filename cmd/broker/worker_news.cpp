// What workers say, and what follows when they come and go.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/broker/broker.hpp"
#include "cmd/broker/nodes/drains.hpp"
#include "cmd/broker/nodes/sanity.hpp"
#include "cmd/io/log.hpp"
#include "core/base/text.hpp"
#include "exec/process/identity.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_description = 4 * mib;
constexpr std::size_t longest_text = 4 * kib;
// Less than this is within what the way here adds.
constexpr Duration noticeable_skew = 1s;

void shorten(std::optional<std::string>& text) {
    if (text && text->size() > longest_text) text->resize(longest_text);
}

// Into the broker's time, and into what is possible.
void bring_home(ResultReport& report, Duration clock_ahead) {
    Result& result = report.result;
    const WallTime now = wall_time();
    for (auto* time : {&result.started_at, &result.ended_at}) {
        if (*time && std::chrono::abs(clock_ahead) > noticeable_skew)
            **time -= std::chrono::floor<WallTime::duration>(clock_ahead);
        if (*time) *time = std::clamp(**time, now - std::chrono::days{3650}, now);
    }
    for (auto* length : {&result.usage.run_time, &result.usage.cpu}) {
        if (*length) **length = std::clamp<Duration>(**length, {}, longest_duration);
    }
    if (auto& peak = result.usage.peak_memory) *peak = std::clamp<Bytes>(*peak, 0, largest_size);
    shorten(result.detail);
    shorten(result.error_tail);
    if (report.node_outcome) shorten(report.node_outcome->node_fault);
}

}  // namespace

void Broker::tell(NodeId node, Callback news) {
    worker_news_.emplace_back(node, std::move(news));
    batch_due_ = true;
}

RemoteWorkers::Handlers Broker::remote_handlers() {
    const auto gone = [this](NodeId node, const std::string& why) {
        tell(node, [this, node, why] {
            const Post& post = roster_.at(node);
            books_.add_event({.time = wall_time(),
                              .kind = EventKind::unreachable,
                              .detail = post.machine.name + ": " + why});
            lose_worker(node);
        });
    };
    const auto awaited = [this] {
        RemoteWorkers::Awaited nodes;
        for (const AttemptKey& key : books_.cluster().prefetched()) {
            const Attempt& attempt = books_.cluster().attempts().at(key);
            std::set<AttemptKey>& recalled = nodes[attempt.allocation.front().node];
            if (attempt.returning) recalled.insert(key);
        }
        return nodes;
    };
    return {std::bind_front(&Broker::on_join, this),
            std::bind_front(&Broker::on_worker_frame, this),
            [this](NodeId node, const TunnelOpen& claim, UniqueFd socket) {
                clients_.adopt(std::move(socket), gate_.person_behind(node, claim));
            },
            gone,
            [this](NodeId /*node*/) { batch_due_ = leases_due_ = true; },
            awaited};
}

void Broker::listen() {
    if (options_.listen) options_.config.pool.listen = options_.listen;
    if (!options_.launching) return;
    std::optional<std::string> address = options_.config.pool.listen;
    if (!address && pilots_.is_in_use()) address = ":0";
    const bool picks_port = address && Address::parse(*address).port == "0";
    Members& members = books_.store().members();
    remote_.listen(address, picks_port ? members.last_port() : std::nullopt,
                   [this] { return gate_.private_key(); });
    if (!picks_port) return;
    writes_.push_back({{}, [this, port = Address::parse(remote_.address().value()).port] {
                           books_.require_writable();
                           books_.store().members().set_last_port(port);
                       }});
    batch_due_ = true;
}

void Broker::on_join(RemoteWorkers::Visit visit, const Join& request) {
    const auto admit = [this, visit, request] {
        try {
            once_stored_.emplace_back(
                [this, visit, admitted = gate_.admit(request, options_.config.pool.lease)] {
                    // The same batch may have revoked its token, or removed it.
                    const auto member = books_.store().members().named(admitted.facts.found.name);
                    if (!member || member->node != admitted.node ||
                        books_.store().members().token(admitted.token.id).value().revoked_at)
                        return;
                    Post& post = roster_.enlist(admitted.node);
                    post.facts = admitted.facts;
                    post.token = admitted.token.id;
                    post.trusted = admitted.token.trusted;
                    if (const Introduction& self = post.facts.introduction; self.life)
                        post.ends = current_time().steady + *self.life - self.age;
                    roster_.describe(admitted.node);
                    roster_.describe_absence(admitted.node);
                    remote_.welcome(visit, admitted.node,
                                    {options_.config.pool.lease, post.facts.only_user});
                });
        } catch (const Error& error) {
            if (is_storage_failure(error) && !books_.problem()) throw;
            remote_.refuse(visit, error);
        }
    };
    writes_.push_back({{}, admit});
    batch_due_ = true;
}

void Broker::on_worker_frame(NodeId node, const Frame& frame) {
    if (frame.is<ResultReport>()) {
        auto report = frame.as<ResultReport>();
        if (node != local_node) bring_home(report, roster_.at(node).clock_ahead);
        // Or the log would seem to have been changed after the end.
        if (switchboard_.has_carried_log_of(report.key)) report.result.ended_at = wall_time();
        tell(node, [this, node, stored = std::move(report)] { take_result(node, stored); });
    } else if (frame.is<ReturnReport>()) {
        tell(node, [this, node, report = frame.as<ReturnReport>()] {
            for (const AttemptKey& key : report.attempts) {
                if (books_.cluster().is_on(key, node)) books_.engine().attempt_returned(key);
            }
        });
    } else if (frame.is<StreamData>() || frame.is<StreamAck>() || frame.is<HaltNews>() ||
               frame.is<ProgressReport>()) {
        on_stream(node, frame);
    } else if (frame.size() > largest_description) {
        throw Error{ErrorKind::protocol, "its message is too large"};
    } else if (frame.is<Ping>()) {
        on_ping(node, frame.as<Ping>());
    } else if (frame.is<WorkerHello>()) {
        on_hello(node, frame.as<WorkerHello>());
    } else if (frame.is<GpusFound>()) {
        Machine machine = frame.as<GpusFound>().machine;
        check_sane(machine);
        tell(node, [this, node, found = std::move(machine)] {
            Machine& known = roster_.at(node).facts.found;
            known.topology = found.topology;
            known.not_enforced = found.not_enforced;
            describe_node(node);
        });
    } else if (frame.is<GpuReadings>()) {
        auto report = frame.as<GpuReadings>();
        for (GpuReading& reading : report.readings)
            reading.outside_memory = std::clamp<Bytes>(reading.outside_memory, 0, largest_size);
        gpus_.take(node, std::move(report));
    } else if (frame.is<StoppedExecutors>()) {
        auto& stopped = roster_.at(node).stopped_executors = frame.as<StoppedExecutors>().executors;
        for (StoppedProcess& process : stopped) process.role = "executor";
    } else if (frame.is<Presence>()) {
        auto presence = frame.as<Presence>();
        shorten(presence.absence);
        tell(node, [this, node, presence] { take_presence(node, presence); });
    }
}

void Broker::on_stream(NodeId node, const Frame& frame) {
    if (frame.is<ProgressReport>()) {
        const auto report = frame.as<ProgressReport>();
        if (runs_command_of(books_.cluster(), node, report.key))
            waiters_.answer_inspection(report.key, report.progress);
    } else if (frame.is<StreamData>() && is_log(frame.as<StreamData>().channel)) {
        switchboard_.relay_log(node, frame.as<StreamData>(), frame.payload());
    } else {
        attachments_.relay_from_worker(node, frame);
    }
}

void Broker::on_hello(NodeId node, WorkerHello hello) {
    if (node == local_node && hello.protocol != protocol_version)
        throw Error{ErrorKind::protocol, "it speaks another version of the protocol"};
    if (node != local_node) {
        check_sane(hello.machine);
        hello.machine.name = roster_.at(node).facts.found.name;
    } else {
        // Even if nothing can be stored, clients should be let in to hear why.
        has_met_worker_ = true;
        keep_node_name(hello.machine);
        roster_.at(node).machine = hello.machine;
        roster_.at(node).pid = hello.pid;
    }
    tell(node, [this, node, said = std::move(hello)] { admit_worker(node, said); });
}

// Jobs and queues may ask for the node by name, and the network can rename a laptop at any time. A
// new name is taken once nothing depends on the old one, because ssh and MPI need the real name.
void Broker::keep_node_name(Machine& own) {
    const auto& nodes = books_.cluster().pool().nodes();
    const auto known = nodes.find(local_node);
    if (known == nodes.end() || known->second.spec.name == own.name) return;
    const std::string& name = known->second.spec.name;
    const Instance& instance = options_.instance;
    // A folder that the user names, or a backup, may have come from another machine.
    const bool is_same_machine =
        !is_replacement(books_.store().database()) &&
        (instance.shared || path_exists(instance.state + "/machine") ||
         books_.store().epoch_of(local_node).value_or("").starts_with(boot_id()));
    const bool is_named = std::ranges::any_of(
        options_.config.policies.queues,
        [&](const auto& queue) { return std::ranges::count(queue.second.nodes, name) > 0; });
    if (is_same_machine && (has_jobs() || is_named)) own.name = name;
}

// SIGCHLD also comes when a child stops or continues.
void Broker::find_stopped_children() {
    std::vector<StoppedProcess> stopped;
    const auto check = [&](const char* role, pid_t pid) {
        if (find_process(pid).value_or(Process{}).stopped) stopped.push_back({role, pid});
    };
    check("worker", worker_.pid());
    if (options_.system != nullptr) check("launcher", options_.system->launcher_pid);
    if (std::exchange(roster_.at(local_node).stopped, stopped) == stopped) return;
    tell(local_node, [this] {
        if (books_.cluster().pool().nodes().contains(local_node))
            roster_.describe_absence(local_node);
    });
}

void Broker::on_ping(NodeId node, const Ping& ping) {
    Post& post = roster_.at(node);
    const Duration round_trip = std::clamp<Duration>(ping.round_trip, {}, 1min);
    post.clock_ahead = std::chrono::floor<Duration>(ping.clock - wall_time()) + round_trip / 2;
    const bool has_changed =
        std::chrono::abs(round_trip - post.round_trip) > 1ms + post.round_trip / 4;
    if (has_changed) post.round_trip = round_trip;
    if (ping.disks) check_sane(*ping.disks);
    if (ping.disks) post.facts.found.disks = *ping.disks;
    if (has_changed || ping.disks) tell(node, [this, node] { roster_.describe(node); });
    if (ping.load == post.machine.traits.load) return;
    roster_.set_load(node, ping.load);
    batch_due_ = batch_due_ || books_.cluster().pool().asks_about_load();
}

void Broker::describe_node(NodeId node) {
    roster_.describe(node);
    gpus_.meet(node);
    if (node == local_node) return;
    books_.store().members().save_facts(node, to_json(roster_.at(node).facts));
}

// It takes no job until it has answered.
void Broker::offer(NodeId node) {
    Post& post = roster_.at(node);
    post.presence.absence = post.presence.absence.value_or("is checking whether it is in use");
    roster_.describe_absence(node);
    once_stored_.emplace_back(
        [this, node, rules = post.settings().offer] { workers_.send(node, OfferOrder{rules}); });
}

void Broker::admit_worker(NodeId node, WorkerHello hello) {
    Post& post = roster_.at(node);
    post.pid = hello.pid;
    post.facts.found = std::move(hello.machine);
    post.presence = {};
    describe_node(node);
    post.settings().offer.any() ? offer(node) : roster_.describe_absence(node);
    orders_.meet_worker(node);
    chores_.meet_worker(node, hello.attempts);
    Store& store = books_.store();
    books_.engine().node_joined(node, hello.attempts, store.epoch_of(node) == hello.epoch);
    store.save_node(node, books_.cluster().pool().nodes().at(node), hello.epoch);
    once_stored_.emplace_back([this] { attachments_.rewind_all(); });
    leases_due_ = true;
    await_partners_of(node);
    if (node != local_node) {
        pilots_.meet(node);
        books_.add_event(
            {.time = wall_time(), .kind = EventKind::joined, .detail = post.machine.name});
        books_.promise();  // its epoch decides what a missing attempt means
    } else {
        books_.take_over_backup();
        // A database restored from a backup has not heard of the newest jobs.
        for (const AttemptKey& key : hello.attempts) store.retire_ids(key.job);
    }
    if (roster_.posts().size() == 1) return;
    once_stored_.emplace_back([this, node, keys = std::move(hello.attempts)] {
        for (const AttemptKey& key : keys) workers_.send(node, StreamRewind{key});
    });
}

// If it was we who were cut off, the other nodes of its jobs are about to come back too.
void Broker::await_partners_of(NodeId node) {
    constexpr Duration time_to_redial = 25s;
    for (const AttemptKey& key : books_.cluster().attempts_on(node)) {
        for (const Share& share : books_.cluster().attempts().at(key).allocation) {
            if (share.node != local_node && remote_.has_lapsed(share.node))
                remote_.assume_lease(share.node, time_to_redial);
        }
    }
}

void Broker::take_result(NodeId node, const ResultReport& report) {
    const AttemptKey& key = report.key;
    if (is_system_task(key)) {
        chores_.record(node, report);
        return;
    }
    // A result may be reported again after it was stored.
    const bool is_open = books_.cluster().is_on(key, node);
    const NodeOutcome node_outcome =
        is_open ? report.node_outcome.value_or(NodeOutcome{}) : NodeOutcome{};
    // An attempt that is lost is tidied after anyway, but another node's result may be what counts.
    const bool is_part_lost = is_open && report.result.reason == Reason::lost &&
                              books_.cluster().attempts().at(key).allocation.size() > 1;
    if (node_outcome.untidy || is_part_lost) chores_.tidy_after(key, node);
    if (node_outcome.node_fault) drain_for(node, *node_outcome.node_fault);
    if (is_open && !node_outcome.node_fault) failing_.note(node, key, report.result);
    if (!is_open && node != local_node && books_.store().was_given_up(key, node)) {
        books_.add_event(
            {.time = wall_time(),
             .job = key.job,
             .task = books_.job_queries().array_counts(key.job) ? std::optional{key.task}
                                                                : std::nullopt,
             .attempt = key.number,
             .kind = EventKind::late,
             .state = books_.job_queries().state_of(key.job),
             .detail = fmt::format("{} reports it {}, which changes nothing",
                                   roster_.at(node).machine.name, name_of(report.result.state))});
    }
    if (node_outcome.rejected) {
        books_.engine().attempt_rejected(node, key, report.result);
    } else {
        books_.engine().attempt_ended(node, key, report.result, report.successor);
    }
}

void Broker::drain_for(NodeId node, const std::string& reason) {
    log_line(printable(reason));
    books_.add_event({.time = wall_time(),
                      .kind = EventKind::drained,
                      .detail = change_drain(
                          books_, {.node = roster_.at(node).machine.name, .reason = reason})});
}

void Broker::take_presence(NodeId node, const Presence& presence) {
    Post& post = roster_.at(node);
    post.presence = presence;
    roster_.describe_absence(node);
    if (!presence.pauses || !presence.absence) {
        moves_.erase(node);
        return;
    }
    books_.engine().yield(node, post.machine.name + ' ' + *presence.absence);
    const auto move = [this, node] {
        tell(node, [this, node] { books_.engine().move_away(node); });
    };
    if (const auto [entry, fresh] = moves_.try_emplace(node, *loop_, move); fresh)
        entry->second.start(post.settings().offer.move_after);
}

void Broker::lose_worker(NodeId node) {
    roster_.at(node).pid.reset();
    roster_.at(node).stopped_executors.clear();
    moves_.erase(node);
    orders_.forget_worker(node);
    chores_.forget_worker(node);
    gpus_.forget_worker(node);
    if (!books_.cluster().pool().nodes().contains(node)) return;
    books_.engine().node_left(node);
    roster_.describe_absence(node);
    leases_due_ = true;
}

// The next worker reports again whatever this one did.
void Broker::on_local_worker_gone() {
    std::erase_if(worker_news_, [](const auto& news) { return news.first == local_node; });
    lose_worker(local_node);
}

void Broker::expire_leases() {
    if (!leases_due_) return;
    for (const auto& [node, post] : roster_.posts()) {
        if (node != local_node && !post.pid && remote_.has_lapsed(node) &&
            !books_.cluster().attempts().empty())
            books_.engine().lease_expired(node);
    }
}

}  // namespace rmgr
