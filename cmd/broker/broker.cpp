#include "cmd/broker/broker.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "cmd/io/log.hpp"
#include "cmd/io/socket.hpp"
#include "core/job/roles.hpp"
#include "exec/machine/traits.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// Clients are let in once the worker has said how large the machine is, or after this long.
constexpr Duration worker_patience = 5s;
// How long a reply or a stop waits for the worker to give tasks back.
constexpr Duration recall_patience = 2s;

std::vector<std::string> worker_arguments(const Broker::Options& options) {
    if (options.system != nullptr)
        return {std::string{worker_role}, options.instance.spool(),
                to_json(options.system->cgroup)};
    std::vector<std::string> words{std::string{worker_role}, options.instance.spool()};
    words.insert(words.end(), options.reviver.begin(), options.reviver.end());
    return words;
}

}  // namespace

Broker::Broker(Loop& loop, Options options)
    : loop_(&loop),
      options_(std::move(options)),
      worker_(loop, worker_arguments(options_),
              options_.system != nullptr ? options_.system->launcher.get() : -1,
              {[this](const Frame& frame) { on_worker_frame(local_node, frame); },
               [this] { on_local_worker_gone(); }}),
      books_(options_.instance, options_.config.policies),
      permissions_(books_, options_.config,
                   options_.system != nullptr ? &options_.system->allowed : nullptr),
      admission_(books_, options_.config, roster_.at(local_node).machine, permissions_),
      changes_(books_, admission_, permissions_),
      chores_(loop, books_, roster_, orders_, workers_, options_.instance, options_.config,
              [this] { batch_due_ = true; }),
      pilots_(loop,
              {&books_, &roster_, &gate_, &options_.config, &options_.instance,
               [this] { return remote_.addresses(); }, std::bind_front(&Broker::remove_node, this)},
              chores_, [this] { batch_due_ = true; }),
      gpus_(loop, books_, workers_, options_.config.resources.gpu_idle_after,
            [this] { batch_due_ = true; }),
      failing_(loop, books_, roster_, options_.config,
               {std::bind_front(&Broker::drain_for, this), [this] { batch_due_ = true; }}),
      clients_(loop,
               {std::bind_front(&Broker::on_request, this),
                [this](ClientId client) { on_client_gone(client); },
                [this] { return roster_.posts().size() > 1; },
                {std::bind_front(&Broker::on_request, this),
                 [this](const Caller& caller) { waiters_.give_up_wait(caller); }, &event_feed_,
                 &resource_feed_, &options_.instance}},
               options_.system != nullptr ? &options_.config.access : nullptr),
      waiters_(loop, books_, clients_, workers_, [this] { batch_due_ = true; }),
      attachments_(loop, books_, clients_, workers_, [this] { batch_due_ = true; }),
      switchboard_(loop, books_, clients_, workers_, launches_, [this] { batch_due_ = true; }),
      turn_end_(loop, [this] { settle(); }),
      ready_deadline_(loop, [this] { become_ready(); }),
      storage_retry_(loop, [this] { batch_due_ = true; }),
      recall_deadline_(loop,
                       [this] {
                           for (const Callback& reply : std::exchange(once_recalled_, {})) reply();
                           if (stop_ && !stop_->cancel) loop_->stop();
                       }),
      alarms_(loop, [this] { batch_due_ = true; }) {
    for (const std::string& token : books_.store().rows().unclaimed()) drop_rows(token);
    books_.engine().set_pool_counts(options_.config.pool.counted);
    ready_deadline_.start(worker_patience);
    listen();
    for (const auto& [node, post] : roster_.posts()) {
        if (node != local_node) remote_.assume_lease(node, post.facts.lease);
    }
}

void Broker::become_ready() {
    if (!options_.ready) return;
    ready_deadline_.stop();
    clients_.listen(options_.system != nullptr ? std::move(options_.system->listener)
                                               : listen_at(options_.instance.socket));
    remote_.open();
    std::exchange(options_.ready, nullptr)();
}

void Broker::adopt_client(UniqueFd socket) {
    clients_.adopt(std::move(socket), std::make_shared<const Person>(::geteuid()));
}

bool Broker::listen_again() try {
    if (books_.folder().is_lost()) return false;
    UniqueFd listener = listen_at(options_.instance.socket);
    clients_.stop_listening();
    clients_.listen(std::move(listener));
    return true;
} catch (const Error&) {
    return false;
}

void Broker::settle() {
    if (!reads_.empty() && books_.folder().check()) batch_due_ = true;
    bool has_stored = false;
    do {
        has_stored = has_stored || batch_due_;
        if (std::exchange(batch_due_, false)) store_batch(std::exchange(writes_, {}));
        if (has_met_worker_) become_ready();
        if (!reads_.empty()) catch_up();
        for (const Work& read : std::exchange(reads_, {})) run_or_refuse(read, false);
        workers_.flush();  // first, so that a reply is never ahead of its recall or signal
        clients_.flush();
    } while (batch_due_);
    if (!books_.shortage()) eraser_.clear_log(wall_time());
    if (has_stored) alarms_.set(books_.engine(), books_.shortage() ? std::nullopt : eraser_.next());
    if (may_stop()) loop_->stop();
}

// Reads go by the present time. Whatever falls due by it has an alarm of its own.
void Broker::catch_up() {
    books_.engine().advance(current_time());
}

// Tasks left ahead would be lost in a reboot, though they never started.
bool Broker::may_stop() {
    if (!stop_ || (!stop_->restarting && attachments_.owes_endings())) return false;
    return stop_->cancel ? (books_.cluster().jobs().empty() || books_.problem()) &&
                               chores_.wind_down(pilots_.has_any())
                         : books_.cluster().prefetched().empty();
}

void Broker::decide() {
    attachments_.cancel_abandoned();
    for (const auto& [node, post] : roster_.posts()) {
        if (!stop_ || !stop_->cancel) break;
        if (node != local_node && !post.pid) books_.engine().give_up(node);
    }
    if (books_.cluster().pool().asks_about_load() && roster_.at(local_node).pid &&
        load_average() != roster_.at(local_node).machine.traits.load)
        roster_.set_load(local_node, load_average());
    roster_.age();
    books_.engine().set_waits(waiters_.waits_in_jobs());
    if (stop_ || books_.shortage()) {
        books_.engine().recall();
    } else if (options_.launching && !attachments_.awaits_clients() && gpus_.ready_to_schedule()) {
        books_.engine().schedule();
    }
    pilots_.look(!options_.launching || (stop_ && stop_->cancel));
    nests_.tidy();
}

void Broker::prepare_chores() {
    books_.record();
    for (const auto& [key, node] : books_.take_lost()) chores_.tidy_after(key, node);
    chores_.prepare(stop_.has_value(), switchboard_.wanted_couriers());
    if (!stop_ || stop_->cancel) pilots_.start_rounds();
}

std::optional<Batch> Broker::try_batch(const std::vector<Work>& writes) {
    books_.recover();
    books_.engine().advance(current_time());
    const auto earlier_stop = stop_;
    std::optional<Batch> batch;
    try {
        if (!books_.problem()) {
            // News first: a job that has just ended is not there to be cancelled.
            for (const auto& [node, news] : worker_news_) {
                if (roster_.posts().contains(node)) news();
            }
            expire_leases();
            failing_.judge();
            books_.record();
            for (const Work& write : writes) run_or_refuse(write, true);
            decide();
            prepare_chores();
            books_.record();
            if (!books_.shortage()) eraser_.erase_due(wall_time(), stop_.has_value());
            batch = books_.commit();
            worker_news_.clear();
            leases_due_ = false;
        }
    } catch (const Error& error) {
        if (!is_storage_failure(error)) throw;
        books_.undo_batch(error);
        pilots_.load();
        once_stored_.clear();
        stop_ = earlier_stop;
    }
    return batch;
}

void Broker::store_batch(const std::vector<Work>& writes) {
    const bool was_writable = !books_.problem();
    std::optional<Batch> batch = try_batch(writes);
    // The reserve, or a checkpoint, may have made room.
    if (!batch && was_writable) batch = try_batch(writes);
    if (!batch) {
        // Each request now refuses for itself, or does what it can without writing.
        for (const Work& write : writes) run_or_refuse(write, false);
    }
    if (books_.needs_recovery()) {
        storage_retry_.start(DiskReserve::retry_delay);
    } else {
        storage_retry_.stop();
    }
    if (batch) chores_.carry_out(*batch);
    carry_out(std::move(batch).value_or(Batch{}));
}

void Broker::run_or_refuse(const Work& work, bool writing) {
    try {
        work.run();
    } catch (const Error& error) {
        if (!writing) {
            clients_.refuse(work.caller, error);
            return;
        }
        if (is_storage_failure(error)) throw;
        reply_once_stored(work.caller, message::Failure::from(error));
    }
}

void Broker::carry_out(const Batch& batch) {
    orders_.send(batch.orders);
    for (const Callback& action : std::exchange(once_stored_, {})) action();
    if (!books_.cluster().is_recalling()) {
        for (const Callback& reply : std::exchange(once_recalled_, {})) reply();
        recall_deadline_.stop();
    }
    if ((stop_ ? !books_.cluster().prefetched().empty() : !once_recalled_.empty()) &&
        !recall_deadline_.running()) {
        recall_deadline_.start(recall_patience);
    }
    for (const Order& order : batch.orders) {
        if (order.kind == Order::Kind::launch) attachments_.rewind(order.key.job);
    }
    for (const Ending& ending : batch.endings) attachments_.finish(ending.job);
    waiters_.notify(batch);
    const auto may_get_pilot = [this](const Shape& shape) {
        return std::ranges::any_of(pilots_.prospects(shape, Pilots::Quote::all),
                                   &SiteProspect::fits);
    };
    if (const auto deadlock = find_deadlock(books_.cluster(), may_get_pilot))
        waiters_.fail(*deadlock);
    if (batch.has_events) event_feed_.notify();
    resource_feed_.notify();
    if (batch.has_events) switchboard_.tidy();
}

void Broker::stop(const message::Stop& request) {
    stop_ = request;
    batch_due_ = true;
}

void Broker::shut_down() {
    const bool restarting = stop_ && stop_->restarting;
    // A socket left behind tells waiting clients to carry on.
    if (!restarting) ::unlink(options_.instance.socket.c_str());
    clients_.stop_listening();
    worker_.stop();
    message::Goodbye goodbye{restarting, std::ssize(books_.cluster().attempts())};
    if (const auto& problem = books_.problem(); problem && !books_.cluster().jobs().empty()) {
        goodbye.storage_problem = message::Failure::from(*problem);
    }
    try {
        if (restarting || has_jobs()) books_.save_if_deleted();
    } catch (const Error& error) {
        goodbye.storage_problem = message::Failure::from(error);
    }
    clients_.say_goodbye(goodbye);
}

}  // namespace rmgr
