#include "cmd/node/worker/executor_handle.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "cmd/io/socket.hpp"
#include "cmd/node/executor/helper_link.hpp"
#include "cmd/node/executor/messages.hpp"
#include "cmd/node/executor/stages.hpp"
#include "core/job/roles.hpp"
#include "exec/process/children.hpp"
#include "exec/process/identity.hpp"
#include "exec/process/processes.hpp"

namespace rmgr {
namespace {

// An executor outlives us, so it must not keep our terminal or pipe open.
int executor_error_stream() {
    struct stat status{};
    return ::fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? STDERR_FILENO : -1;
}

// Returns true if no process with this mark was left.
bool kill_marked(const std::string& mark) {
    const std::vector<Process> marked = processes_marked(mark);
    for (const Process& process : marked) send_signal(process, SIGKILL);
    return marked.empty();
}

ResultReport lost_report(const JournalContents& journal, const AttemptKey& key) {
    ResultReport report{
        key, {.state = JobState::failed, .reason = Reason::lost, .ended_at = wall_time()}};
    Result& result = report.result;
    const bool rebooted = journal.header && journal.header->boot != boot_id();
    result.detail =
        rebooted ? "the machine was rebooted while it ran" : "its executor was killed while it ran";
    for (const JournalContents::Entry& entry : journal.entries) {
        if (entry.accepted.key != key) continue;
        result.started_at = entry.accepted.time;
        if (entry.accepted.has_epilog && !rebooted) report.node_outcome = epilog_missed(key);
    }
    return report;
}

}  // namespace

ExecutorHandle::ExecutorHandle(const Owner& owner)
    : owner_(&owner), name_(random_hex(6)), state_(State::serving), accounted_for_(true) {
    const Spool& spool = *owner.spool;
    // The spool may have been deleted. Its parents are not created, because a deleted state folder
    // must stay deleted.
    ::mkdir(spool.folder().c_str(), 0700);
    try {
        const UniqueFd journal = Journal::create(
            spool.journal(name_), {.boot = boot_id(), .cgroup = owner.cgroup.child(name_)});
        const UniqueFd listener = listen_at(spool.socket(name_));
        UniqueFd socket = connect_to(spool.socket(name_));
        if (!socket) throw system_failure("cannot connect to a new executor");
        const UniqueFd helper = owner.cgroup.shared ? request_helper(owner.launcher) : UniqueFd{};
        const std::array descriptors{
            -1, -1, executor_error_stream(), listener.get(), journal.get(), helper.get()};
        child_ = spawn_self({std::string{executor_role}, spool.folder(), name_}, descriptors).pid;
        attach(std::move(socket));
    } catch (const Error&) {
        spool.remove(name_);
        throw;
    }
}

ExecutorHandle::ExecutorHandle(const Owner& owner, std::string name, pid_t pid)
    : owner_(&owner), name_(std::move(name)), adopted_pid_(pid) {
    connect();
}

void ExecutorHandle::attach(UniqueFd socket) {
    const auto closed = [this](const std::optional<Error>& protocol_error) {
        peer_.reset();
        environment_.reset();
        shared_cpus_ = {};
        moves_ = 0;
        if (state_ != State::leaving) state_ = State::asking;
        if (protocol_error) {
            retry_.start(backoff_.next());
        } else {
            connect();
        }
    };
    peer_.emplace(*owner_->loop, std::move(socket),
                  Peer::Handlers{[this](const Frame& frame) { on_frame(frame); }, closed});
}

void ExecutorHandle::connect() {
    // The spare descriptor keeps connections from using up the one that reading a journal needs.
    UniqueFd spare{::open("/", O_PATH | O_CLOEXEC)};
    UniqueFd socket = connect_to(owner_->spool->socket(name_));
    spare.reset();
    try {
        if (socket) {
            attach(std::move(socket));
        } else if (errno == ECONNREFUSED || errno == ENOENT) {
            recover_from_journal();
        } else {
            retry_.start(backoff_.next());
        }
    } catch (const Shortage&) {
        retry_.start(backoff_.next());
    }
}

void ExecutorHandle::on_frame(const Frame& frame) {
    if (frame.is<ExecutorHello>()) {
        const auto hello = frame.as<ExecutorHello>();
        if (hello.protocol != executor_protocol_version) {
            throw Error{ErrorKind::protocol, "the executor uses another protocol version"};
        }
        hold_only(hello.attempts);
        state_ = State::serving;
        accounted_for_ = true;
        if (!idle()) send_shared_cpus();
    } else if (frame.is<MoveReport>()) {
        --moves_;
    } else if (frame.is<ResultReport>()) {
        report(frame.as<ResultReport>());
    } else {
        owner_->message(frame);
    }
}

void ExecutorHandle::hold(const AttemptKey& key) {
    if (std::ranges::count(stored_, key) == 0 && owner_->found(*this, key))
        attempts_.emplace(key, false);
}

void ExecutorHandle::hold_only(const std::vector<AttemptKey>& keys) {
    for (const auto& [key, reported] : std::map{attempts_}) {
        if (reported || std::ranges::count(keys, key) > 0) continue;
        attempts_.erase(key);
        owner_->refused(key);
    }
    for (const AttemptKey& key : keys) hold(key);
}

void ExecutorHandle::report(ResultReport report) {
    const auto attempt = attempts_.find(report.key);
    if (attempt != attempts_.end() && !std::exchange(attempt->second, true))
        owner_->ended(std::move(report));
}

JournalContents ExecutorHandle::load_journal() {
    const auto contents = read_journal(owner_->spool->journal(name_));
    if (contents && !contents->complete) owner_->spool->set_aside(name_);
    accounted_for_ = true;
    if (!contents) return {};
    for (const JournalContents::Entry& entry : contents->entries) hold(entry.accepted.key);
    return *contents;
}

void ExecutorHandle::stop_waiting() {
    if (accounted_for_) return;
    seal_journal(owner_->spool->journal(name_));
    load_journal();
}

void ExecutorHandle::recover_from_journal() {
    final_journal_ = load_journal();
    // The socket closes just before the executor exits, and no idle executor may outlast the
    // worker.
    if (state_ == State::leaving && child_ != 0) ::waitpid(child_, nullptr, 0);
    state_ = State::dead;
    std::vector<AttemptKey> accepted;
    for (const JournalContents::Entry& entry : final_journal_.entries) {
        accepted.push_back(entry.accepted.key);
        if (entry.result) report({entry.accepted.key, *entry.result, {}, entry.node_outcome});
    }
    if (final_journal_.complete) hold_only(accepted);
    backoff_.reset();
    clean_up();
}

// The executor was these processes' parent, so nothing reports their end and we have to poll.
void ExecutorHandle::clean_up() {
    const CgroupLayout cgroup =
        final_journal_.header ? final_journal_.header->cgroup : owner_->cgroup.child(name_);
    bool gone = remove_cgroup(cgroup) || !has_members(cgroup);
    if (!gone) cgroup.shared ? kill_through_launcher(cgroup) : kill_members(cgroup);
    for (const JournalContents::Entry& entry : final_journal_.entries) {
        const bool had_finished =
            entry.result && entry.node_outcome != epilog_missed(entry.accepted.key);
        if (had_finished || !attempts_.contains(entry.accepted.key)) continue;
        gone = kill_marked(entry.accepted.mark) && gone;
    }
    if (!gone) {
        retry_.start(backoff_.next());
        return;
    }

    remove_cgroup(cgroup);
    remove_parent_if_unused(cgroup);
    ::unlink(owner_->spool->socket(name_).c_str());
    state_ = State::cleaned_up;
    for (const auto& [key, reported] : attempts_) {
        if (!reported) report(lost_report(final_journal_, key));
    }
    if (finished()) owner_->spool->remove(name_);
}

// A failure is ignored, because `clean_up` tries again.
void ExecutorHandle::kill_through_launcher(const CgroupLayout& cgroup) const {
    try {
        const std::set<pid_t> members = all_members(cgroup);
        HelperLink{request_helper(owner_->launcher), cgroup}.signal(
            std::vector(members.begin(), members.end()), SIGKILL);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    }
    kill_members(cgroup);
}

std::optional<StoppedProcess> ExecutorHandle::stopped() const {
    if (!stopped_ || !peer_) return std::nullopt;
    StoppedProcess process{"executor", pid()};
    for (const auto& [key, reported] : attempts_) {
        if (!reported) process.attempts.push_back(key);
    }
    return process;
}

bool ExecutorHandle::idle() const {
    return state_ == State::serving &&
           std::ranges::all_of(attempts_, [](const auto& attempt) { return attempt.second; });
}

void ExecutorHandle::launch(const PackedLaunch& launch) {
    attempts_.emplace(launch.order.launch.key, false);
    if (const auto& run_as = launch.order.launch.run_as) last_user_ = run_as->user;
    // This comes first, to make room in the executor's journal.
    send_stored();
    send_shared_cpus();
    if (std::exchange(environment_, launch.common) == launch.common) {
        link()->send(launch.order);
    } else {
        link()->send(launch.unpacked());
    }
}

void ExecutorHandle::forget(const AttemptKey& key) {
    attempts_.erase(key);
    stored_.push_back(key);
    if (finished()) owner_->spool->remove(name_);
}

void ExecutorHandle::send_stored() {
    const ForgetOrder order{std::exchange(stored_, {})};
    if (peer_ && !order.attempts.empty()) link()->send(order);
}

void ExecutorHandle::send_shared_cpus() {
    if (state_ != State::serving || shared_cpus_ == owner_->shared_cpus) return;
    shared_cpus_ = owner_->shared_cpus;
    link()->send(SharedCpusOrder{shared_cpus_});
    ++moves_;
}

void ExecutorHandle::flush() {
    if (peer_) peer_->flush();
}

void ExecutorHandle::stop() {
    send_stored();
    flush();
    ::shutdown(link()->fd(), SHUT_WR);
    state_ = State::leaving;
}

bool ExecutorHandle::busy() {
    return state_ == State::leaving || (peer_ && peer_->link().unsent() > 0);
}

}  // namespace rmgr
