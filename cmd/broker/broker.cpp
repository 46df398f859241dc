#include "cmd/broker/broker.hpp"

#include <pwd.h>
#include <unistd.h>

#include <utility>

#include "core/environment.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// Clients are let in once the worker has said how large the machine is, or after this long.
constexpr Duration worker_patience = 5s;
constexpr Duration storage_retry_delay = 500ms;

std::string own_user_name() {
    const passwd* user = ::getpwuid(::geteuid());  // NOLINT(concurrency-mt-unsafe): one thread
    return user != nullptr ? user->pw_name : std::to_string(::geteuid());
}

bool is_storage_failure(const Error& error) {
    return error.kind() == ErrorKind::storage || error.kind() == ErrorKind::damaged;
}

}  // namespace

Broker::Broker(Loop& loop, Options options)
    : loop_(&loop),
      options_(std::move(options)),
      worker_(
          loop, options_.instance.spool(),
          {[this](const Frame& frame) { on_worker_frame(frame); }, [this] { on_worker_gone(); }}),
      user_(own_user_name()),
      books_(options_.instance),
      clients_(loop, {[this](Caller caller, const Frame& frame) { on_request(caller, frame); },
                      [this](ClientId client) {
                          waiters_.forget(client);
                          attachments_.detach(client);
                      }}),
      waiters_(loop, books_, clients_, worker_),
      attachments_(loop, books_, clients_, worker_, [this] { batch_due_ = true; }),
      turn_end_(loop, [this] { settle(); }),
      ready_deadline_(loop, [this] { become_ready(); }),
      storage_retry_(loop, [this] { batch_due_ = true; }) {
    ready_deadline_.start(worker_patience);
}

void Broker::become_ready() {
    if (!options_.ready) return;
    ready_deadline_.stop();
    clients_.listen(options_.instance.socket);
    std::exchange(options_.ready, nullptr)();
}

void Broker::settle() {
    do {
        if (std::exchange(batch_due_, false)) store_batch(std::exchange(writes_, {}));
        if (hello_) become_ready();
        for (const Work& read : std::exchange(reads_, {})) run_or_refuse(read, false);
        worker_.flush();
        clients_.flush();
    } while (batch_due_);
    if (stop_ && (!stop_->cancel || books_.ledger().jobs().empty())) loop_->stop();
}

void Broker::store_batch(const std::vector<Work>& writes) {
    books_.recover();
    const auto earlier_stop = stop_;
    std::optional<Batch> batch;
    try {
        if (!books_.problem()) {
            // News first: a job that has just ended is not there to be cancelled.
            for (const Callback& news : worker_news_) news();
            books_.record();
            for (const Work& write : writes) run_or_refuse(write, true);
            attachments_.cancel_abandoned();
            if (options_.launching && !stop_ && !attachments_.awaits_clients()) {
                books_.engine().schedule();
            }
            batch = books_.commit();
            worker_news_.clear();
        }
    } catch (const Error& error) {
        if (!is_storage_failure(error)) throw;
        books_.undo_batch(error);
        once_stored_.clear();
        stop_ = earlier_stop;
    }
    if (!batch) {
        // Each request now refuses for itself, or does what it can without writing.
        for (const Work& write : writes) run_or_refuse(write, false);
        storage_retry_.start(storage_retry_delay);
    }
    carry_out(batch.value_or(Batch{}));
}

void Broker::run_or_refuse(const Work& work, bool writing) {
    try {
        work.run();
    } catch (const Error& error) {
        if (!writing) return clients_.refuse(work.caller, error);
        if (is_storage_failure(error)) throw;
        reply_once_stored(work.caller, message::Failure::from(error));
    }
}

void Broker::carry_out(const Batch& batch) {
    for (const Order& order : batch.orders) send_order(order);
    for (const Callback& action : std::exchange(once_stored_, {})) action();
    for (const Order& order : batch.orders) {
        if (order.kind == Order::Kind::launch) attachments_.rewind(order.key.job);
    }
    for (const Ending& ending : batch.endings) attachments_.finish(ending.job);
    waiters_.notify(batch);
}

void Broker::send_order(const Order& order) {
    switch (order.kind) {
        case Order::Kind::launch: return worker_.send(LaunchOrder{launch_for(order.key)});
        case Order::Kind::wish: return worker_.send(WishOrder{order.key, order.wish});
        case Order::Kind::signal:
            return worker_.send(SignalOrder{order.key, order.signal, order.tree});
        case Order::Kind::forget: return worker_.send(ResultStored{order.key});
    }
}

Launch Broker::launch_for(const AttemptKey& key) {
    auto [submission, context] = books_.store().job(key.job);
    JobSpec& spec = submission.spec;
    std::vector<std::string> nodes;
    for (const Share& share : books_.ledger().attempts().at(key).allocation) {
        nodes.push_back(books_.ledger().pool().nodes().at(share.node).name);
    }
    add_own_variables(context.environment, key, spec, nodes, options_.instance.socket);
    LogPaths logs =
        log_paths(spec, submission.attachment.has_value(), key, options_.instance.logs());
    return {.key = key,
            .command = spec.command,
            .cwd = spec.cwd,
            .context = std::move(context),
            .input = spec.input ? std::optional{expand_path(*spec.input, spec, key)} : std::nullopt,
            .output = std::move(logs.output),
            .error = std::move(logs.error),
            .attachment = submission.attachment,
            .limits = {spec.request.memory, spec.request.time_limit, options_.config.limits.grace}};
}

void Broker::on_worker_frame(const Frame& frame) {
    if (frame.is<ResultReport>()) {
        worker_news_.emplace_back([this, report = frame.as<ResultReport>()] {
            books_.engine().attempt_ended(local_node, report.key, report.result);
        });
        batch_due_ = true;
    } else if (frame.is<WorkerHello>()) {
        hello_ = frame.as<WorkerHello>();
        if (hello_->protocol != protocol_version) {
            throw Error{ErrorKind::protocol, "it speaks another version of the protocol"};
        }
        machine_ = hello_->machine;
        worker_news_.emplace_back([this, hello = *hello_] { admit_worker(hello); });
        batch_due_ = true;
    } else if (frame.is<ProgressReport>()) {
        const auto report = frame.as<ProgressReport>();
        waiters_.answer_inspection(report.key.job, report.progress);
    } else {
        attachments_.relay_from_worker(frame);
    }
}

void Broker::admit_worker(const WorkerHello& hello) {
    const Config::Resources& given = options_.config.resources;
    Engine& engine = books_.engine();
    engine.describe_node(
        local_node, hello.machine.name,
        {given.cpus.value_or(hello.machine.cpus), given.memory.value_or(hello.machine.memory),
         hello.machine.most_attempts});
    engine.node_joined(local_node, hello.attempts,
                       books_.store().epoch_of(local_node) == hello.epoch);
    books_.store().save_node(local_node, books_.ledger().pool().nodes().at(local_node),
                             hello.epoch);
    // A database restored from a backup has not heard of the newest jobs.
    for (const AttemptKey& key : hello.attempts) books_.store().retire_ids(key.job);
    once_stored_.emplace_back([this] { attachments_.rewind_all(); });
}

// The next worker reports again whatever this one did.
void Broker::on_worker_gone() {
    hello_.reset();
    worker_news_.clear();
    if (books_.ledger().pool().nodes().contains(local_node)) books_.engine().node_left(local_node);
}

void Broker::stop(const message::Stop& request) {
    stop_ = request;
}

void Broker::shut_down() {
    const bool restarting = stop_ && stop_->restarting;
    // A socket left behind tells waiting clients to carry on.
    if (!restarting) ::unlink(options_.instance.socket.c_str());
    clients_.stop_listening();
    worker_.stop();
    clients_.say_goodbye({restarting, std::ssize(books_.ledger().attempts())});
}

}  // namespace rmgr
