// The requests that jobs and system tasks send to the broker while they run.
#include "core/job/roles.hpp"
#include "core/launch/environment.hpp"
#include "tests/sim/control/job_requests.hpp"
#include "tests/sim/control/world.hpp"

namespace rmgr::sim {
namespace {

void serve_call(FakeClient& server, const message::Reply& reply) {
    World& world = server.world();
    if (const auto* call = std::get_if<message::IncomingRoute>(&reply))
        FakeClient::ask(world, server.login(), message::AcceptRoute{call->route});
    if (const auto* log = std::get_if<message::LogData>(&reply)) {
        const StreamData& data = log->data;
        message::LogWritten written{
            {data.key, data.channel, data.offset + std::ssize(log->payload)}};
        if (world.has_fault(30)) written.problem = "the log cannot be written";
        server.send(written);
    }
}

// Submits a job from inside the attempt `parent`, and waits for it.
FakeClient::Script submit_and_wait(World& world, const AttemptKey& parent) {
    message::Submit submit = new_submit(world, random_job(world));
    submit.job.cwd = "/work";
    submit.submitted_by = parent.job;
    return [submit, parent](FakeClient& client) {
        client.send(submit, [parent](FakeClient& self, const message::Reply& reply) {
            const auto* submitted = std::get_if<message::Submitted>(&reply);
            if (submitted == nullptr) {
                self.exit();
                return;
            }
            send_wait(self, {.ids = RangeSet{submitted->id.value()},
                             .waiter = parent.job,
                             .waiter_task = parent.task,
                             .children = self.world().dice.one_in(4)});
        });
    };
}

}  // namespace

bool FakeProcess::has_role(std::string_view role) const {
    return launch_.command.size() > 1 && launch_.command[1] == role;
}

Login FakeProcess::login() const {
    if (launch_.run_as) return {launch_.run_as->user, worker_};
    return {worker_->is_local() ? world_->instance_user() : worker_->user(), worker_};
}

void FakeProcess::end_with(const std::shared_ptr<FakeClient>& client) {
    clients_.push_back(client);
    client->on_exit = [process = weak_from_this()] {
        if (const auto self = process.lock()) {
            self->run_time_ = 1us;
            self->follow_desired_state();
        }
    };
}

void FakeProcess::serve(const message::RegisterEndpoint& request) {
    clients_.push_back(FakeClient::start(
        *world_, login(), [request](FakeClient& client) { client.send(request, serve_call); }));
}

void FakeProcess::start_program() {
    World& world = *world_;
    if (has_role(transfer_agent_role)) {
        serve({});
    } else if (has_role(rank_server_role)) {
        serve({launch_.key});
    } else if (has_role(pruner_role)) {
        const Selector old{.ended_before = world.timers.wall() - 30s};
        end_with(FakeClient::ask(world, login(), message::Prune{old}));
    } else if (has_role(pilot_submitter_role)) {
        const auto run = find_variable(launch_.context.environment, submitter_run_variable);
        end_with(
            world.site.start_submitter(login(), JsonCodec{}.decode<SubmitterRun>(run.value())));
    } else if (!is_system_task(launch_.key)) {
        start_job_program();
    }
}

void FakeProcess::start_job_program() {
    using message::RoutePurpose;
    World& world = *world_;
    const AttemptKey& key = launch_.key;
    const auto ask = [&](message::Request request) {
        clients_.push_back(FakeClient::ask(world, login(), std::move(request)));
    };
    if (launch_.scratch && launch_.scratch->is_filled)
        ask(message::OpenRoute{RoutePurpose::send, key});
    if (launch_.hosts) ask(message::OpenRoute{RoutePurpose::ranks, key, world.any_worker().name()});
    if (launch_.cwd == nested_instances_folder) {
        ask(message::RegisterNested{key, "/tmp/nested", true});
        serve({key, "/tmp/nested"});
    }
    if (launch_.cwd == waiting_jobs_folder)
        end_with(FakeClient::start(world, login(), submit_and_wait(world, key)));
}

}  // namespace rmgr::sim
