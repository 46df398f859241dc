// The worker's handle on one executor, which may be running or dead.
//
// An executor counts as running while its socket accepts connections, and is then asked which
// attempts it holds. Afterwards its journal is read, and the attempt that it was running is killed
// and reported as lost.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/instance/spool.hpp"
#include "cmd/io/peer.hpp"
#include "cmd/node/executor/journal.hpp"
#include "core/messages/packed_launch.hpp"
#include "core/messages/stopped.hpp"
#include "core/messages/worker.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {

class ExecutorHandle {
public:
    // All handles of a worker share this. No callback may destroy a handle.
    struct Owner {
        Loop* loop = nullptr;
        Spool* spool = nullptr;
        CgroupLayout cgroup;  // the instance's cgroup
        // The executor holds this attempt. The callback returns false if another executor owns it.
        std::function<bool(ExecutorHandle&, const AttemptKey&)> found;
        // The executor was sent this attempt, but never accepted it.
        std::function<void(const AttemptKey&)> refused;
        std::function<void(ResultReport)> ended;
        // The executor has sent a progress report or stream data.
        std::function<void(const Frame&)> message;
        RangeSet shared_cpus;  // empty until the broker has sent them
        int launcher = -1;     // the socket to the launcher, on a shared instance
    };

    // Starts a new executor. Throws.
    explicit ExecutorHandle(const Owner& owner);
    // Adopts the executor that an earlier worker left under `name`.
    ExecutorHandle(const Owner& owner, std::string name, pid_t pid);

    // Returns true once every attempt that the executor holds was passed to `found`.
    [[nodiscard]] bool accounted_for() const { return accounted_for_; }
    // Uses the journal of an executor that does not answer, until it does.
    void stop_waiting();

    // Returns the process if a signal has stopped it. The kernel reports that only for our
    // children.
    [[nodiscard]] std::optional<StoppedProcess> stopped() const;
    [[nodiscard]] bool is_adopted() const { return child_ == 0 && peer_; }
    [[nodiscard]] pid_t pid() const { return child_ != 0 ? child_ : adopted_pid_; }
    void set_stopped(bool stopped) { stopped_ = stopped; }

    [[nodiscard]] bool idle() const;
    [[nodiscard]] bool ready() const {
        return idle() && !outdated() && attempts_.size() < journal_slots;
    }
    // An executor of an earlier worker may be of an older version. On a shared instance its helper
    // comes from an earlier launcher, for which root may have allowed other users.
    [[nodiscard]] bool outdated() const { return child_ == 0; }
    // Returns the user whose job the executor ran last, on a shared instance.
    [[nodiscard]] const std::string& last_user() const { return last_user_; }
    void launch(const PackedLaunch& launch);
    // The executor is told together with its next launch, or by `send_stored`.
    void forget(const AttemptKey& key);
    [[nodiscard]] bool has_stored() const { return !stored_.empty(); }
    void send_stored();
    // Sends the owner's shared CPUs if they have changed. The executor is `moving` until it has
    // applied them.
    void send_shared_cpus();
    [[nodiscard]] bool moving() const { return moves_ > 0; }
    // Messages that are queued here are sent by `flush`. Returns null if there is no connection.
    [[nodiscard]] Link* link() { return peer_ ? &peer_->link() : nullptr; }
    void flush();

    // Tells an idle executor to exit.
    void stop();
    // Returns true if the executor was told to exit and has not yet, or if it has unsent messages.
    [[nodiscard]] bool busy();
    // Returns true if the executor is dead and cleaned up, and all of its results are stored.
    [[nodiscard]] bool finished() const { return state_ == State::cleaned_up && attempts_.empty(); }

private:
    enum class State : std::uint8_t { asking, serving, leaving, dead, cleaned_up };

    void attach(UniqueFd socket);
    void connect();
    void on_frame(const Frame& frame);
    void hold(const AttemptKey& key);
    void hold_only(const std::vector<AttemptKey>& keys);
    void report(ResultReport report);
    JournalContents load_journal();
    void recover_from_journal();
    void clean_up();
    void kill_through_launcher(const CgroupLayout& cgroup) const;

    const Owner* owner_;
    std::string name_;
    State state_ = State::asking;
    bool accounted_for_ = false;
    pid_t child_ = 0;        // set if we started the executor
    pid_t adopted_pid_ = 0;  // set if we adopted it and found its process
    bool stopped_ = false;
    std::map<AttemptKey, bool> attempts_;  // true once the attempt's result is reported
    std::string last_user_;
    std::optional<Peer> peer_;
    std::vector<AttemptKey> stored_;
    // These members hold what was sent on the current connection.
    SharedEnvironment environment_;
    RangeSet shared_cpus_;
    int moves_ = 0;
    JournalContents final_journal_;
    Backoff backoff_;
    Timer retry_{*owner_->loop, [this] { state_ == State::dead ? clean_up() : connect(); }};
};

}  // namespace rmgr
