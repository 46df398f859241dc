// The worker's dealings with GPUs: finds the cards, and reads them when the broker asks. The driver
// is only ever called by a probe process, which lives while there are questions.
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
    // `broker` gives the link to the broker, or null before the hello and after the end.
    GpuMonitor(Loop& loop, std::string spool, std::function<Link*()> broker);

    // Adds the cards, or a shortfall, to `machine` when it knows. That must outlive the loop's run.
    void discover(Machine& machine);
    // The hello should wait, which it never has to for long.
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

    Child probe_;  // until it is reaped, which a hung driver can put off for ever
    std::optional<Peer> peer_;
    std::optional<FdWatcher> exit_watcher_;
    Timer timer_;  // while asking, the deadline; otherwise the end of an idle probe
    bool discovering_ = false;
    bool asking_ = false;
    bool late_ = false;
    bool ask_again_ = false;  // once the last probe is gone
};

}  // namespace rmgr
