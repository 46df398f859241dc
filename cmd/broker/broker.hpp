// The broker's loop. Whatever arrives in one turn is handled together, in `settle`: requests that
// change something and the workers' news make one batch with one sync; only then do replies and
// orders go out, and are the requests that only read answered.
//
// broker.cpp has that cycle, requests.cpp what clients change, and queries.cpp what they read.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cmd/broker/attachments.hpp"
#include "cmd/broker/books.hpp"
#include "cmd/broker/clients.hpp"
#include "cmd/broker/config.hpp"
#include "cmd/broker/local_worker.hpp"
#include "cmd/broker/waiters.hpp"
#include "cmd/wire/worker_messages.hpp"

namespace rmgr {

class Broker {
public:
    struct Options {
        Instance instance;
        Config config;
        bool launching = true;
        Callback ready;  // called once clients can connect
    };

    Broker(Loop& loop, Options options);

    // Ends the loop, once the jobs are cancelled if that is asked for.
    void stop(const message::Stop& request);
    // After the loop has ended.
    void shut_down();

private:
    struct Work {
        Caller caller;
        Callback run;
    };

    void settle();
    void store_batch(const std::vector<Work>& writes);
    void run_or_refuse(const Work& work, bool writing);
    void carry_out(const Batch& batch);
    void send_order(const Order& order);
    Launch launch_for(const AttemptKey& key);
    void become_ready();

    void on_worker_frame(const Frame& frame);
    void on_worker_gone();
    void admit_worker(const WorkerHello& hello);

    void on_request(Caller caller, const Frame& frame);
    template <class Reply>
    void reply_once_stored(Caller caller, Reply reply) {
        once_stored_.emplace_back(
            [this, caller, message = std::move(reply)] { clients_.send(caller, message); });
    }
    void submit(Caller caller, message::Submit request);
    std::vector<std::string> check_fit(const message::Submit& request);
    void change(Caller caller, const message::Change& request);
    void change_unrecorded(const message::Change& request, const std::vector<JobId>& ids);
    void prune(Caller caller, const message::Prune& request);
    void request_stop(const message::Stop& request);

    message::JobPage list(const message::List& request);
    message::InstanceStatus status();

    Loop* loop_;
    Options options_;
    WallTime started_at_ = wall_time();
    LocalWorker worker_;  // first, so that it starts up while the database opens
    std::string user_;
    Books books_;
    Clients clients_;
    Waiters waiters_;
    Attachments attachments_;
    BeforeWaiting turn_end_;
    Timer ready_deadline_;
    Timer storage_retry_;

    std::vector<Work> writes_;
    std::vector<Work> reads_;
    std::vector<Callback> worker_news_;  // kept until a batch with it is stored
    std::vector<Callback> once_stored_;
    bool batch_due_ = true;

    std::optional<WorkerHello> hello_;  // the worker's last, while it is up
    Machine machine_;
    bool warned_of_logout_ = false;
    std::optional<message::Stop> stop_;
};

}  // namespace rmgr
