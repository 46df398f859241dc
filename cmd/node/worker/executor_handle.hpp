// The worker's side of one executor, living or dead.
//
// An executor lives for as long as its socket accepts connections, and is then asked what it holds.
// After that its journal speaks for it, and what it was running is ended and reported as lost.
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
    // What all handles of a worker share. No callback may destroy a handle.
    struct Owner {
        Loop* loop = nullptr;
        Spool* spool = nullptr;
        CgroupLayout cgroup;  // the instance's
        // It holds this attempt. The answer is false if the attempt belongs to another.
        std::function<bool(ExecutorHandle&, const AttemptKey&)> found;
        // It was thought to hold this attempt, but never accepted it.
        std::function<void(const AttemptKey&)> refused;
        std::function<void(ResultReport)> ended;
        // Progress and streams.
        std::function<void(const Frame&)> message;
        RangeSet shared_cpus;  // none until the broker has said
        int launcher = -1;     // the socket to it, on a shared instance
    };

    // Starts a new executor. Throws.
    explicit ExecutorHandle(const Owner& owner);
    // Takes over the one that an earlier worker left under `name`.
    ExecutorHandle(const Owner& owner, std::string name, pid_t pid);

    // Every attempt that it holds was passed to `found`.
    [[nodiscard]] bool accounted_for() const { return accounted_for_; }
    // For one that does not answer: goes by its journal until it does.
    void stop_waiting();

    // Whether a signal has stopped it. We are told of that only if it is our child.
    [[nodiscard]] std::optional<StoppedProcess> stopped() const;
    [[nodiscard]] bool is_adopted() const { return child_ == 0 && peer_; }
    [[nodiscard]] pid_t pid() const { return child_ != 0 ? child_ : adopted_pid_; }
    void set_stopped(bool stopped) { stopped_ = stopped; }

    [[nodiscard]] bool idle() const;
    [[nodiscard]] bool ready() const {
        return idle() && !outdated() && attempts_.size() < journal_slots;
    }
    // An earlier worker started it, so it may be of an earlier version. On a shared instance its
    // keeper is of an earlier launcher, which root may have allowed other users.
    [[nodiscard]] bool outdated() const { return child_ == 0; }
    // Whose job it ran last, on a shared instance.
    [[nodiscard]] const std::string& last_user() const { return last_user_; }
    void launch(const PackedLaunch& launch);
    // The executor hears of it with its next launch, or on `send_stored`.
    void forget(const AttemptKey& key);
    [[nodiscard]] bool has_stored() const { return !stored_.empty(); }
    void send_stored();
    // Tells it the owner's shared CPUs if they are news. It is `moving` until it has acted on that.
    void send_shared_cpus();
    [[nodiscard]] bool moving() const { return moves_ > 0; }
    // Messages are queued here, if it is connected, until `flush`.
    [[nodiscard]] Link* link() { return peer_ ? &peer_->link() : nullptr; }
    void flush();

    // Tells an idle executor to exit.
    void stop();
    // It has been dismissed and is not gone yet, or has not been sent all of its messages.
    [[nodiscard]] bool busy();
    // It is dead and cleaned up, and all its results are stored.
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
    pid_t child_ = 0;        // if we started it
    pid_t adopted_pid_ = 0;  // if we did not, and it was found
    bool stopped_ = false;
    std::map<AttemptKey, bool> attempts_;  // true once its result is reported
    std::string last_user_;
    std::optional<Peer> peer_;
    std::vector<AttemptKey> stored_;
    // What this connection has told it.
    SharedEnvironment environment_;
    RangeSet shared_cpus_;
    int moves_ = 0;
    JournalContents final_journal_;
    Backoff backoff_;
    Timer retry_{*owner_->loop, [this] { state_ == State::dead ? clean_up() : connect(); }};
};

}  // namespace rmgr
