// The broker's event loop. It decides nothing: all that arrives in one turn of the loop is given
// to the control plane (core/control) in one step, and that step's output is then sent.
#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/api/wire/documents.hpp"
#include "cmd/broker/alarms.hpp"
#include "cmd/broker/clients/clients.hpp"
#include "cmd/broker/protocol/feeds.hpp"
#include "cmd/broker/storage/durable_store.hpp"
#include "cmd/broker/system_host.hpp"
#include "cmd/broker/workers/local_worker.hpp"
#include "cmd/client/system_start.hpp"
#include "cmd/io/splice.hpp"
#include "core/control/control_plane.hpp"

namespace rmgr {

class Broker {
public:
    struct Options {
        Instance instance;
        Config config;
        bool starts_jobs = true;
        // These arguments let the worker restart a broker that crashes. Without them it does not.
        std::vector<std::string> restarter;
        Callback ready;                     // This is called once clients can connect.
        std::optional<std::string> listen;  // This address replaces the one in the config.
        PrivilegedSetup* system = nullptr;  // This is set on a shared instance.
    };

    Broker(Loop& loop, Options options);

    // Ends the loop as soon as the control plane agrees.
    void stop(const message::Stop& request) { inputs_.emplace_back(control::Shutdown{request}); }
    // Call this after the loop has ended.
    void shut_down();
    [[nodiscard]] const std::optional<std::string>& notice() const { return control_.notice(); }

    // These are for the SocketGuard.
    [[nodiscard]] bool has_jobs() const { return !control_.cluster().jobs().empty(); }
    void adopt_client(UniqueFd socket) { clients_.adopt_local(std::move(socket)); }
    // Returns false if the state folder cannot take a new socket.
    bool listen_again();

private:
    void run_steps();
    void deliver(control::Output& output);
    void flush();
    void carry_out(const control::Action& action);
    void start_relay(const control::StartRelay& request);
    void become_ready();
    void find_stopped_children();

    Loop* loop_;
    Options options_;
    std::vector<control::Input> inputs_;
    control::Inbox inbox_ = [this](control::Input input) { inputs_.push_back(std::move(input)); };

    LocalWorker local_worker_;  // This comes first, so that it starts while the database opens.
    RemoteWorkers remote_workers_;
    DurableStore database_{options_.instance};
    JsonCodec codec_;
    SystemHost host_;
    control::ControlPlane control_;

    protocol::EventFeed event_feed_{*loop_, database_.store(), database_.history()};
    protocol::ResourceFeed resource_feed_{*loop_, control_};
    Clients clients_;
    std::map<std::string, Splice> relays_;
    std::vector<StoppedProcess> stopped_children_;

    bool is_step_due_ = true;
    std::optional<WallTime> next_erasure_;
    Alarms alarms_{*loop_, [this] { is_step_due_ = true; }};
    BeforeWaiting turn_end_{*loop_, [this] { run_steps(); }};
    Timer ready_deadline_{*loop_, [this] { become_ready(); }};
    SignalWatcher child_watcher_{*loop_, SIGCHLD, [this] { find_stopped_children(); }};
};

}  // namespace rmgr
