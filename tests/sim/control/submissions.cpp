// Random jobs, and the commands that submit them.
#include "tests/sim/control/job_requests.hpp"

namespace rmgr::sim {
namespace {

Request random_request(World& world) {
    Dice& dice = world.dice;
    const Scenario& scenario = world.scenario;
    Request request{.cpus = dice.one_in(3) ? dice.pick(2, 3) : 1};
    if (dice.one_in(4)) request.memory = dice.pick(1, 4) * gib;
    if (scenario.remote_nodes > 0 && dice.one_in(6)) request.node_count = dice.pick(2, 3);
    if (dice.one_in(8)) request.bind = Unit::core;
    if (!scenario.has_policies) return request;
    request.memory_auto = !request.memory && dice.one_in(8);
    if (dice.one_in(2)) request.time_limit = dice.pick(1, 10) * 1s;
    if (dice.one_in(12)) request.use["licence"] = 1;
    if (dice.one_in(30)) request.require = "load < 2";
    if (scenario.has_sites && dice.one_in(5)) request.site = dice.one_in(2) ? "campus" : "cloud";
    if (scenario.has_gpus && dice.one_in(3)) request.gpus = dice.pick(1, 2);
    if (request.gpus == 1 && dice.one_in(3)) request.gpu_memory = 3 * gib;
    return request;
}

Rules random_rules(World& world) {
    Dice& dice = world.dice;
    Rules rules;
    if (dice.one_in(4)) rules.priority = dice.pick(-2, 1);
    if (dice.one_in(3)) rules.retries = dice.pick(1, 2);
    if (dice.one_in(10)) rules.begin = world.timers.wall() + 2s;
    if (dice.one_in(20)) rules.hold_on = {"3"};
    if (rules.retries > 0 && dice.one_in(5)) rules.retry_on = {"lost", "1-2"};
    while (dice.one_in(4)) {
        Dependency& dependency =
            rules.dependencies.emplace_back(static_cast<Condition>(dice.pick(0, 5)));
        dependency.job = any_job(world);
        if (dependency.condition != Condition::after_each && dice.one_in(5)) dependency.task = 3;
    }
    rules.any_dependency = rules.dependencies.size() > 1 && dice.one_in(2);
    return rules;
}

const char* random_folder(World& world) {
    if (world.scenario.has_waiting_jobs && world.dice.one_in(5)) return waiting_jobs_folder;
    if (world.dice.one_in(10)) return nested_instances_folder;
    return world.dice.one_in(6) ? long_tasks_folder : "/work";
}

void answer_streams(FakeClient& client, const message::Reply& reply) {
    if (const auto* rewind = std::get_if<StreamRewind>(&reply)) {
        client.send(StreamData{.key = rewind->key, .payload = "in"});
        client.send(Resize{rewind->key});
    }
    if (const auto* data = std::get_if<StreamData>(&reply))
        client.send(StreamAck{data->key, data->channel, std::ssize(data->payload)});
    if (const auto* finished = std::get_if<message::Finished>(&reply))
        require(has_ended(finished->job.state), "`run` ends with its job", finished->job.name);
    if (std::holds_alternative<message::Finished>(reply) ||
        std::holds_alternative<message::Failure>(reply))
        client.exit();
}

}  // namespace

JobSpec random_job(World& world) {
    Dice& dice = world.dice;
    JobSpec job{.name = dice.one_in(2) ? "one" : "other",
                .command = {"work"},
                .cwd = random_folder(world),
                .request = random_request(world),
                .rules = random_rules(world)};
    job.own_retries = job.rules.retries > 0;
    if (dice.one_in(8)) job.notify = "true";
    if (dice.one_in(8)) job.output = "out.log";
    if (dice.one_in(10)) job.send = {"data"};
    if (world.scenario.has_policies && dice.one_in(2))
        job.queue = dice.one_in(2) ? "idle" : "short";
    return job;
}

message::Submit new_submit(World& world, JobSpec job) {
    return {.token = world.host.random_hex(8),
            .job = std::move(job),
            .context = {{"PATH=/bin", fmt::format("SECRET={}", world.dice.pick(1, 3))}},
            .log_folder = "/home/logs"};
}

void submit_job(World& world) {
    Dice& dice = world.dice;
    message::Submit request = new_submit(world, random_job(world));
    JobSpec& job = request.job;
    if (dice.one_in(6)) {
        job.array = "1-30";
        job.cwd = short_tasks_folder;
        job.request = {};
    } else if (dice.one_in(3)) {
        job.array = dice.one_in(2) ? "1-4" : "0-9:3";
        job.serials = dice.one_in(8);
        if (dice.one_in(3)) job.rules.max_running = dice.pick(1, 3);
        if (dice.one_in(6)) request.own_requests = {{RangeSet{2}, random_request(world)}};
    }
    if (dice.one_in(8)) {
        job.command = {"./job.sh"};
        request.script = {"/work/job.sh", 0, "#!/bin/bash\nwork\n"};
    }
    request.hold = dice.one_in(10);
    request.dry_run = dice.one_in(20);
    const Login login = world.any_user();
    FakeClient::ask(world, login, request);
    if (dice.one_in(10)) FakeClient::ask(world, login, request);
}

void submit_rows(World& world) {
    message::Submit request = new_submit(world, random_job(world));
    request.job.command = {"work", "{}"};
    request.job.array = "1-4";
    request.job.parameters = {{""}, 4};
    const auto client = FakeClient::start(world, world.any_user(), [request](FakeClient& self) {
        using namespace std::string_literals;
        self.send(message::Rows{request.token, 1, 2, "a\0b\0"s});
        if (self.world().dice.one_in(5)) {
            self.exit_after(self.world().delay(100ms));
            return;
        }
        self.send(message::Rows{request.token, 3, 2, "c\0d\0"s});
        self.send(request, [](FakeClient& same, const message::Reply& /*reply*/) { same.exit(); });
    });
}

void submit_many(World& world) {
    const message::Submit common = new_submit(world, random_job(world));
    message::SubmitMany request{.token = common.token,
                                .defaults = common.job,
                                .context = common.context,
                                .log_folder = common.log_folder};
    for (std::int64_t count = world.dice.pick(1, 3); count > 0; --count) {
        message::JobVariant& variant = request.jobs.emplace_back(common.job.command);
        if (world.dice.one_in(3)) variant.job = random_job(world);
        if (world.dice.one_in(3)) variant.variables = {"OWN=1"};
    }
    FakeClient::ask(world, world.any_user(), request);
}

void run_job(World& world) {
    message::Submit request = new_submit(world, random_job(world));
    const Login login = world.any_user();
    const std::int64_t pid = world.dice.pick(1000, 1'000'000'000);
    request.attachment.emplace();
    if (login.machine->is_local() && !world.dice.one_in(4)) request.attachment->client = {"", pid};

    const auto id = std::make_shared<std::optional<JobId>>();
    const auto client = FakeClient::start(world, login, [request, id](FakeClient& self) {
        self.send(*id ? message::Request{message::Attach{**id, request.token}} : request,
                  [id](FakeClient& same, const message::Reply& reply) {
                      if (const auto* submitted = std::get_if<message::Submitted>(&reply))
                          *id = submitted->id;
                      answer_streams(same, reply);
                  });
    });
    world.host.run_clients.insert(pid);
    client->on_exit = [&world, pid] {
        world.host.run_clients.erase(pid);
        if (const auto watched = world.host.watched_run_clients.extract(pid))
            world.broker.receive(control::RunClientExited{watched.mapped()});
    };
    if (world.dice.one_in(3)) client->exit_after(world.delay(10s));
}

}  // namespace rmgr::sim
