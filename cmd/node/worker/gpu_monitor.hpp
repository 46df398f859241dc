// Finds the worker's GPUs, and reads their usage when the broker asks. Only the GPU probe calls the
// driver; that process runs while there are queries.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cmd/io/peer.hpp"
#include "cmd/node/worker/gpu_probe.hpp"
#include "core/messages/gpus.hpp"
#include "exec/process/children.hpp"

namespace rmgr {

class GpuMonitor {
public:
    // `broker` returns the link to the broker, or null while there is none or the hello is unsent.
    GpuMonitor(Loop& loop, std::string spool, std::function<Link*()> broker);

    // Adds the cards, or a limitation, to `machine` once they are known. `machine` must outlive the
    // loop's run.
    void discover(Machine& machine);
    // The worker delays its hello while this is true, which is never for long.
    [[nodiscard]] bool is_discovering() const { return discovering_ && !late_; }
    // Answers a GpuQuery.
    void read();

private:
    void ask();
    void on_frame(const Frame& frame);
    void on_timer();
    void take(const CardList& list, const std::string& remedy = {});
    void report(const Error& problem);
    void fail(const Error& problem);
    void stop_probe();
    void reap();

    Loop* loop_;
    std::string spool_;
    std::function<Link*()> broker_;
    Machine* machine_ = nullptr;

    Child probe_;  // kept until it is reaped, which a hung driver can prevent
    std::optional<Peer> peer_;
    std::optional<FdWatcher> exit_watcher_;
    Timer timer_;  // the query's deadline, or else the idle probe's timeout
    bool discovering_ = false;
    bool asking_ = false;
    bool late_ = false;
    bool ask_again_ = false;  // a query waits for the last probe to exit
};

}  // namespace rmgr
