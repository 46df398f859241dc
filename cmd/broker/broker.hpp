// The broker's loop. Whatever arrives in one turn is handled together, in `settle`: requests that
// change something and the workers' news make one batch with one sync; only then do replies and
// orders go out, and are the requests that only read answered.
//
// broker.cpp has that cycle. routes.cpp sorts what clients send into requests.cpp (changes, with
// reload.cpp and dismissals.cpp) and queries.cpp (reads). worker_news.cpp takes what workers say.
// protocol/ turns the public protocol into the same requests.
#pragma once

#include <csignal>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/broker/alarms.hpp"
#include "cmd/broker/books/books.hpp"
#include "cmd/broker/books/eraser.hpp"
#include "cmd/broker/chores/chores.hpp"
#include "cmd/broker/clients/attachments.hpp"
#include "cmd/broker/clients/clients.hpp"
#include "cmd/broker/clients/waiters.hpp"
#include "cmd/broker/jobs/admission.hpp"
#include "cmd/broker/jobs/changes.hpp"
#include "cmd/broker/jobs/nests.hpp"
#include "cmd/broker/jobs/orders.hpp"
#include "cmd/broker/nodes/failing_nodes.hpp"
#include "cmd/broker/nodes/gate.hpp"
#include "cmd/broker/nodes/gpu_watch.hpp"
#include "cmd/broker/nodes/local_worker.hpp"
#include "cmd/broker/pilots/pilots.hpp"
#include "cmd/broker/protocol/feeds.hpp"
#include "cmd/broker/reports/listing.hpp"
#include "cmd/client/system_start.hpp"
#include "core/config/config.hpp"
#include "core/job/event_record.hpp"
#include "core/messages/resources.hpp"
#include "core/messages/scheduling.hpp"
#include "core/messages/submitting.hpp"
#include "core/messages/worker.hpp"

namespace rmgr {

class Broker {
public:
    struct Options {
        Instance instance;
        Config config;
        bool launching = true;
        std::vector<std::string> reviver;   // its arguments; none if a crash is to be final
        Callback ready;                     // called once clients can connect
        std::optional<std::string> listen;  // in place of the config's
        Inheritance* system = nullptr;      // of a shared instance
    };

    Broker(Loop& loop, Options options);

    // Ends the loop, once the jobs are cancelled if that is asked for.
    void stop(const message::Stop& request);
    // After the loop has ended.
    void shut_down();
    // For whoever started the broker.
    [[nodiscard]] const std::optional<std::string>& notice() const { return books_.notice(); }

    // For the SocketGuard.
    [[nodiscard]] bool has_jobs() const { return !books_.cluster().jobs().empty(); }
    void adopt_client(UniqueFd socket);
    // False if the state folder cannot take a new socket.
    bool listen_again();

private:
    struct Work {
        Caller caller;
        Callback run;
    };

    // Rows whose job may not have come.
    struct Upload {
        UserId user = 0;
        std::map<std::string, std::size_t> bytes_by_token;
    };

    void settle();
    void store_batch(const std::vector<Work>& writes);
    std::optional<Batch> try_batch(const std::vector<Work>& writes);
    void decide();
    void prepare_chores();
    void run_or_refuse(const Work& work, bool writing);
    void carry_out(const Batch& batch);
    [[nodiscard]] bool may_stop();
    void catch_up();
    void become_ready();

    // Has it applied in the next batch.
    void tell(NodeId node, Callback news);
    RemoteWorkers::Handlers remote_handlers();
    void listen();
    void on_join(RemoteWorkers::Visit visit, const Join& request);
    void on_worker_frame(NodeId node, const Frame& frame);
    void on_hello(NodeId node, WorkerHello hello);
    void on_ping(NodeId node, const Ping& ping);
    void on_stream(NodeId node, const Frame& frame);
    void admit_worker(NodeId node, WorkerHello hello);
    void await_partners_of(NodeId node);
    void describe_node(NodeId node);
    void take_result(NodeId node, const ResultReport& report);
    void take_presence(NodeId node, const Presence& presence);
    void offer(NodeId node);
    void drain_for(NodeId node, const std::string& reason);
    void lose_worker(NodeId node);
    void on_local_worker_gone();
    void find_stopped_children();
    void keep_node_name(Machine& own);
    void expire_leases();
    void give_up(const Caller& caller, const message::GiveUp& request);
    void remove_node(NodeId node);
    void revoke(const Caller& caller, std::int64_t token);

    void on_request(const Caller& caller, message::Request letter);
    bool route_job_request(const Caller& caller, message::Request& letter);
    // False if the letter is no such message.
    template <class Message>
    bool route(const Caller& caller, message::Request& letter, const auto& handle) {
        auto* message = std::get_if<Message>(&letter);
        if (message == nullptr) return false;
        (Message::changes_state ? writes_ : reads_)
            .push_back({caller, [this, caller, handle, request = std::move(*message)] {
                            // Only now: the jobs that it names may have come in this batch.
                            Message admitted = request;
                            permissions_.admit(*caller.person, admitted);
                            handle(admitted);
                        }});
        batch_due_ = batch_due_ || Message::changes_state;
        return true;
    }
    template <class Reply>
    void reply_once_stored(const Caller& caller, Reply reply) {
        once_stored_.emplace_back(
            [this, caller, message = std::move(reply)] { clients_.send(caller, message); });
    }
    void on_client_gone(ClientId client);
    // Puts what an admin of a shared instance has done in the event log.
    void audit(const Caller& admin, EventKind kind, std::optional<std::string> detail = {});
    void refuse_if_stopping() const;
    void submit(const Caller& caller, message::Submit request);
    void add_rows(const Caller& caller, const message::Rows& request);
    void drop_rows(const std::string& token);
    bool route_pool_request(const Caller& caller, message::Request& letter);
    bool route_pilot_request(const Caller& caller, message::Request& letter);
    message::PilotReport pilots_for(const Person& reader);
    void on_log_written(const Caller& caller, const message::LogWritten& written);
    void change(const Caller& caller, const message::Change& request);
    void change_unrecorded(const message::Change& request, const std::vector<Scope>& scopes);
    void prune(const Caller& caller, const message::Prune& request);
    message::Reloaded reload();
    void request_stop(const Caller& caller, const message::Stop& request);

    void list(const Caller& caller, const message::List& request);
    void resources(const Caller& caller, const message::Resources& request);
    message::Explained why(const Person& asker, JobId id);
    message::InstanceStatus status();

    Loop* loop_;
    Options options_;
    WallTime started_at_ = wall_time();
    LocalWorker worker_;  // first, so that it starts up while the database opens
    RemoteWorkers remote_{*loop_, remote_handlers()};
    Workers workers_{worker_, remote_};
    Books books_;
    Eraser eraser_{books_.store()};
    Roster roster_{books_, options_.instance, options_.config};
    Permissions permissions_;
    Gate gate_{books_, roster_, permissions_};
    Admission admission_;
    Changes changes_;
    Launches launches_{books_, roster_, options_.instance, options_.config};
    Orders orders_{books_, workers_, launches_};
    Chores chores_;
    Pilots pilots_;
    Nests nests_{books_, roster_, permissions_};
    GpuWatch gpus_;
    FailingNodes failing_;
    Listing listing_{books_, roster_, gpus_, pilots_, permissions_};
    protocol::EventFeed event_feed_{*loop_, books_};
    protocol::ResourceFeed resource_feed_{*loop_, books_, roster_, gpus_};
    Clients clients_;
    Waiters waiters_;
    Attachments attachments_;
    Switchboard switchboard_;
    BeforeWaiting turn_end_;
    Timer ready_deadline_;
    Timer storage_retry_;
    Timer recall_deadline_;
    Alarms alarms_;
    SignalWatcher child_watcher_{*loop_, SIGCHLD, [this] { find_stopped_children(); }};

    std::vector<Work> writes_;
    std::vector<Work> reads_;
    std::vector<std::pair<NodeId, Callback>> worker_news_;  // kept until a batch with it is stored
    std::vector<Callback> once_stored_;
    std::vector<Callback> once_recalled_;  // replies that tasks waiting at the worker could belie
    std::map<ClientId, Upload> uploads_;
    bool batch_due_ = true;

    bool has_met_worker_ = false;
    bool leases_due_ = false;
    std::map<NodeId, Timer> moves_;  // of jobs from nodes whose owners are back
    std::optional<message::Stop> stop_;
};

}  // namespace rmgr
