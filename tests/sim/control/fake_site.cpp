#include "tests/sim/control/fake_site.hpp"

#include <algorithm>

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

std::shared_ptr<FakeClient> FakeSite::start_submitter(const Login& login, const SubmitterRun& run) {
    const auto on_orders = [this, run](FakeClient& client, const message::Reply& reply) {
        const auto* orders = std::get_if<message::SubmitterOrders>(&reply);
        if (orders == nullptr || world_->has_fault(30)) {
            client.exit();
            return;
        }
        const message::SubmitterReport done = obey(client.login().user, run, *orders);
        if (world_->has_fault(20)) {
            client.exit();
            return;
        }
        client.send(done, [](FakeClient& self, const message::Reply& /*reply*/) { self.exit(); });
    };
    return FakeClient::start(
        *world_, login, [this, run, on_orders, has_listed = false](FakeClient& client) mutable {
            // The next broker starts a run of its own.
            if (std::exchange(has_listed, true)) {
                client.exit();
                return;
            }
            client.send(list(client.login().user, run), on_orders);
        });
}

message::SiteListed FakeSite::list(const std::string& user, const SubmitterRun& run) {
    if (world_->has_fault(15)) return {.site = run.site, .problem = "the site is down"};
    message::SiteListed listing{run.site};
    for (const auto& [batch_id, job] : jobs_) {
        if (job.user == user && job.prefix == run.prefix)
            listing.pilots.push_back({job.pilot, batch_id, job.is_stuck});
    }
    return listing;
}

message::SubmitterReport FakeSite::obey(const std::string& user, const SubmitterRun& run,
                                        const message::SubmitterOrders& orders) {
    message::SubmitterReport done{run.site};
    for (const std::string& batch_id : orders.cancel) end(batch_id);
    for (const std::int64_t pilot : orders.collect) done.collected.push_back({pilot, "goodbye"});
    for (const auto& [pilot, text] : orders.submit) {
        if (world_->has_fault(8)) {
            done.refused = {pilot, "the site has refused it"};
            break;
        }
        const auto config = JsonCodec{}.decode<PilotConfig>(text);
        for (const auto& [batch_id, job] : jobs_)
            require(job.pilot != pilot, "a pilot is submitted once", config.name);
        const std::string batch_id = std::to_string(++last_id_);
        jobs_[batch_id] = {user, run.prefix, pilot, config};
        world_->timers.after(world_->delay(5s), [this, batch_id] { start(batch_id); });
        done.submitted.push_back(pilot);
    }
    return done;
}

void FakeSite::start(const std::string& batch_id) {
    if (!jobs_.contains(batch_id)) return;
    BatchJob& job = jobs_.at(batch_id);
    job.is_stuck = world_->has_fault(10);
    if (job.is_stuck) return;
    const PilotConfig& config = job.config;
    job.worker = &world_->add_worker(
        config.name,
        WorkerInfo{.user = job.user, .settings = config.settings, .life = config.life});
    job.worker->start(config.secret, config.public_key);
    job.end = world_->timers.steady() + config.life.value();
    world_->timers.at(job.end, [worker = job.worker] { worker->start_draining(); });
    watch(batch_id, world_->timers.steady());
}

// A pilot exits when it is dismissed, when its time is over, or when it has lost its broker.
void FakeSite::watch(const std::string& batch_id, Duration last_contact) {
    if (!jobs_.contains(batch_id)) return;
    const BatchJob& job = jobs_.at(batch_id);
    const FakeWorker& worker = *job.worker;
    const Duration now = world_->timers.steady();
    if (worker.is_online() || !worker.processes().empty()) last_contact = now;
    if (!worker.is_started() || worker.is_off() || now > job.end + 5s ||
        now - last_contact > job.config.patience) {
        end(batch_id);
        return;
    }
    world_->timers.after(1s, [=, this] { watch(batch_id, last_contact); });
}

void FakeSite::end(const std::string& batch_id) {
    const auto job = jobs_.extract(batch_id);
    if (!job || job.mapped().worker == nullptr) return;
    job.mapped().worker->restart();
    job.mapped().worker->switch_off();
}

}  // namespace rmgr::sim
