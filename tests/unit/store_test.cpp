#include "store/store.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/engine/engine.hpp"
#include "exec/system/system.hpp"
#include "store/maintenance.hpp"
#include "store/queries/job_queries.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr WallTime now{1'000'000ms};

class Stored {
public:
    Stored() {
        std::filesystem::create_directory(folder);
        reopen();
        engine.describe_node(1, {"box", {2, 8 * gib, 100}});
        engine.node_joined(1, {}, true);
        store->save_node(1, engine.cluster().pool().nodes().at(1), "epoch");
    }
    Stored(const Stored&) = delete;
    Stored& operator=(const Stored&) = delete;
    ~Stored() { std::filesystem::remove_all(folder); }

    void reopen() {
        store.reset();
        store.emplace(path);
    }
    JobId submit(const JobSpec& spec, const Context& context = {}) {
        const JobId id = store->add_job({.user = "me", .submitted_at = now, .spec = spec},
                                        store->share_context(context), JobState::pending, {});
        engine.submit(id, scheduling_spec_of(spec, "me", false), false);
        commit();
        return id;
    }
    void commit() {
        engine.schedule();
        store->record(engine.take_transitions(), engine.cluster(), now);
        store->commit(true);
    }
    void finish(JobId id, const Result& result = {.exit_code = 0}) {
        engine.attempt_ended(1, {id}, result);
        commit();
    }
    JobQueries job_queries() { return {store->database(), "/logs"}; }
    JobRecord record(JobId id) { return job_queries().record(job_queries().summary(id)); }
    std::int64_t rows(const std::string& table) {
        return *store->database().value<std::int64_t>("SELECT count(*) FROM " + table);
    }
    void expect_same(const ClusterState& loaded) const {
        CHECK(loaded.attempts() == engine.cluster().attempts());
        CHECK(loaded.jobs().size() == engine.cluster().jobs().size());
        for (const auto& [id, job] : engine.cluster().jobs()) {
            const Job& twin = loaded.jobs().at(id);
            CHECK(twin.tasks == job.tasks);
            CHECK(twin.scheduling_spec() == job.scheduling_spec());
            CHECK(twin.notes() == job.notes());
            CHECK(loaded.next_task(twin) == engine.cluster().next_task(job));
        }
    }
    void expect_refusal(const std::string& words) {
        const auto before = read_file(path);
        CHECK(error_of([&] { reopen(); }) == Mentions{words});
        CHECK(error_of([&] { check_database(path); }) == Mentions{words});
        CHECK(read_file(path) == before);
    }

    std::string folder = std::filesystem::temp_directory_path() / ("rmgr-store-" + random_hex(6));
    std::string path = folder + "/rmgr.db";
    std::optional<Store> store;
    Engine engine{ClusterState{{now}}};
};

JobSpec named(const std::string& name) {
    return {.name = name, .command = {"true"}, .cwd = "/"};
}

}  // namespace

TEST_CASE_FIXTURE(Stored, "a submission comes back byte for byte") {
    Submission submission{.token = "t",
                          .uid = 4'000'000'000,
                          .user = "me",
                          .submitted_by = 7,
                          .submitted_at = now,
                          .attachment = Attachment{TerminalSize{50, 132}, true},
                          .spec = {"\xff'",
                                   {"a b", "", "\xfe\n"},
                                   "/\xff",
                                   "in",
                                   "007",
                                   "1e3",
                                   {"in/{task}", "\xfd"},
                                   {"out"},
                                   {2, gib, 0, 1, 1500ms}}};
    submission.variables = {"V=1"};
    submission.spec.request.use = {{"a=b", 2}};
    submission.spec.request.bind = Unit::l3;
    submission.spec.rules = {-3, {{Condition::after_any, 4, 0}, {Condition::after, 5}}, now, 2, 1,
                             5s};
    submission.spec.parameters = {{"", "b"}, 7, {"x=1,2"}};
    const Context context{{"A=\xff", "B="}, 027, {"nofile=10"}};
    const JobId id = store->add_job(submission, store->share_context(context), JobState::held, {});
    store->commit(true);
    reopen();
    CHECK(store->job(id).submission == submission);
    CHECK(store->context(store->job(id).context) == context);
    CHECK(store->job_with_token("t") == id);
    CHECK_FALSE(store->job_with_token("u"));
}

TEST_CASE_FIXTURE(Stored, "a job that is unlike all before it is no more work to store") {
    const std::vector<void (*)(Request&, std::int64_t)> variations{
        [](Request& request, std::int64_t n) { request.memory = n * mib; },
        [](Request& request, std::int64_t n) { request.gpu_memory = n * mib; },
        [](Request& request, std::int64_t n) { request.use = {{"licence", n}}; },
        [](Request& request, std::int64_t n) { request.require = "cpus < " + std::to_string(n); },
        [](Request& request, std::int64_t n) { request.cpu_time = n * 1s; },
        [](Request& request, std::int64_t n) { request.processes = n; }};
    const ContextId context = store->share_context({});
    const auto steps_so_far = [&] {
        return store->database()
            .value<std::int64_t>("SELECT sum(nstep) FROM sqlite_stmt WHERE NOT busy")
            .value();
    };
    const auto steps_to_store = [&](std::int64_t n) {
        const std::int64_t before = steps_so_far();
        for (const auto vary : variations) {
            JobSpec spec = named("x");
            vary(spec.request, n);
            store->add_job({.user = "me", .spec = spec}, context, JobState::held, {});
        }
        return steps_so_far() - before;
    };
    const std::int64_t at_first = steps_to_store(1);
    for (std::int64_t n = 2; n < 100; ++n) steps_to_store(n);
    CHECK(steps_to_store(100) < 2 * at_first);
    CHECK(rows("profiles") == 600);

    store->commit(true);
    reopen();
    steps_to_store(50);
    CHECK(rows("profiles") == 600);
}

TEST_CASE_FIXTURE(Stored, "loading gives back the cluster state that was stored") {
    for (int count = 0; count < 7; ++count) submit(named("x"));
    engine.pause({1});
    commit();
    engine.resume({1});
    engine.cancel({2});
    engine.hold({4});
    engine.pause({5});
    engine.cancel({6});
    commit();
    reopen();
    const ClusterState loaded = store->load({now}, {}).cluster;
    CHECK(loaded.jobs().size() == 6);
    expect_same(loaded);
    CHECK(loaded.jobs().at(7).queued_shape()->waiting.begin()->job == 7);
    CHECK(loaded.resuming() == engine.cluster().resuming());
    CHECK(loaded.pool().nodes().at(1).load.amounts == Amounts{2, 0, 3});
}

TEST_CASE_FIXTURE(Stored, "a half-finished graph of arrays loads as it was, and outlives pruning") {
    JobSpec spec = named("x");
    spec.array = "0-90:10";
    spec.rules.retries = 1;
    submit(spec);
    spec.rules.dependencies = {{Condition::after_each, 1}};
    submit(spec);
    engine.cancel({1, RangeSet{9, 10}});
    engine.attempt_ended(1, {1, 0}, {.state = JobState::failed});
    engine.attempt_ended(1, {1, 10}, {.usage = {.run_time = 25ms}});
    commit();
    REQUIRE(engine.cluster().prefetched().size() == 4);
    engine.hold({1, RangeSet{5}});
    commit();
    reopen();
    expect_same(store->load({now}, {}).cluster);
    CHECK(store->status_of(2)->in(JobState::skipped) == RangeSet{9, 10});

    engine.cancel({1});
    for (const AttemptKey& key : std::vector{engine.cluster().prefetched()})
        engine.attempt_returned(key);
    for (const AttemptKey& key : engine.cluster().attempts_of(1)) engine.attempt_ended(1, key, {});
    commit();
    const JobStatus before = *store->status_of(1);
    CHECK(before.in(JobState::succeeded) == RangeSet{2, 4});
    store->forget(std::vector<JobId>{1});
    CHECK(store->status_of(1)->state == JobState::cancelled);
    CHECK(store->status_of(1)->tasks == before.tasks);
    CHECK_FALSE(store->status_of(3));
}

TEST_CASE_FIXTURE(Stored, "a result and its events are kept") {
    finish(submit(named("x")), {.state = JobState::failed,
                                .reason = Reason::exit,
                                .exit_code = 3,
                                .usage = {1234us, mib},
                                .ended_at = now + 1s});
    const JobRecord job = record(1);
    CHECK(job.state == JobState::failed);
    CHECK(job.exit_code == 3);
    CHECK(job.usage.cpu == 1234us);
    CHECK(job.started_at == now);
    CHECK(job.ended_at == now + 1s);
    CHECK(job.nodes == std::vector<std::string>{"box"});
    CHECK(job.output == "/logs/0/1.log");
    const auto events = job_queries().events({}, 0, 10).events;
    REQUIRE(events.size() == 3);
    CHECK(events[1].kind == EventKind::started);
    CHECK(events[2].detail == "exit 3");
    CHECK(job_queries().cursor_before_last({}, 1) == events[1].sequence);
}

TEST_CASE_FIXTURE(Stored, "how an attempt ended is stored as a fact, whatever its detail says") {
    const Result lost{
        .state = JobState::failed, .reason = Reason::lost, .detail = "was unreachable"};
    finish(submit(named("misleading")), lost);
    CHECK_FALSE(store->was_given_up({1}, 1));
    finish(submit(named("misleading")), {.detail = "preempted"});
    CHECK_FALSE(record(2).attempts.at(0).preempted);

    engine.requeue({submit(named("requeued"))}, true);
    finish(3, {.state = JobState::cancelled});
    CHECK(record(3).attempts.at(0).preempted);

    submit(named("given up"));
    engine.node_left(1);
    engine.give_up(1);
    commit();
    CHECK(store->was_given_up({4}, 1));
}

TEST_CASE_FIXTURE(Stored, "selectors") {
    using Ids = std::vector<JobId>;
    for (const char* name : {"a[1]", "a2", "b' OR 1 --", "c"}) submit(named(name));
    finish(1);
    CHECK(job_queries().select({.name = "a*"}, {}) == Ids{1, 2});
    CHECK(job_queries().select({.name = "a[1]"}, {}) == Ids{1});
    CHECK(job_queries().select({.name = "b' OR 1 --"}, {}) == Ids{3});
    CHECK(job_queries().select({.states = {JobState::pending, JobState::succeeded}}, {}) ==
          Ids{1, 4});
    CHECK(job_queries().select({.ids = {4, 1, 2}, .ended = false}, {}) == Ids{2, 4});
    CHECK(job_queries().select({.user = "you"}, {}).empty());
    CHECK(job_queries().select({.ended_before = now + 1ms}, {}) == Ids{1});
    CHECK(job_queries().select({}, {.from = 3, .limit = 2, .newest_first = true}) == Ids{3, 2});
    CHECK(error_of([&] { job_queries().select({.ids = {1, 9}}, {}); }) == Mentions{"no job 9;"});
}

TEST_CASE_FIXTURE(Stored, "an environment is stored once, and goes with its last job") {
    submit(named("x"), {{"A=1"}});
    submit(named("x"), {{"A=1"}});
    submit(named("x"), {{"A=1"}, 077});
    CHECK(rows("contexts") == 2);
    for (const JobId id : {1, 2, 3}) finish(id);
    store->forget(std::vector<JobId>{1, 3});
    CHECK(rows("contexts") == 1);
    CHECK(store->context(store->job(2).context).environment == std::vector<std::string>{"A=1"});
}

TEST_CASE_FIXTURE(Stored, "neither ids nor cursors are reused after pruning") {
    finish(submit(named("x")));
    store->forget(std::vector<JobId>{1});
    store->commit(true);
    reopen();
    CHECK(rows("events") + rows("attempts") + rows("shares") == 0);
    CHECK(submit(named("x")) == 2);
    CHECK(job_queries().events({}, 0, 1).events.front().sequence == 4);
    CHECK(error_of([&] { record(1); }) == Mentions{"it was pruned"});
}

TEST_CASE_FIXTURE(Stored, "a full database refuses, rolls back and recovers") {
    submit(named("x"));
    store->database().run_script("PRAGMA max_page_count = 1");
    const Context large{{std::string(100'000, 'x')}};
    CHECK(error_of([&] { submit(named("x"), large); }) == Mentions{"the disk is full"});
    store->roll_back();
    CHECK(error_of([&] { store->probe(); }) == Mentions{"the disk is full"});
    store->database().run_script("PRAGMA max_page_count = 100000");
    store->probe();
    CHECK(submit(named("x"), large) == 2);
}

TEST_CASE_FIXTURE(Stored, "one bad record does not block the others") {
    for (int count = 0; count < 5; ++count) submit(named("x"));
    store->database().run("UPDATE jobs SET state = 'what' WHERE id = 3");
    store->database().run("UPDATE jobs SET profile = 99 WHERE id = 4");
    const Snapshot snapshot = store->load({now}, {});
    CHECK(snapshot.unreadable == std::vector<JobId>{3, 4});
    CHECK(snapshot.cluster.jobs().at(5).queued_shape()->waiting.begin()->job == 5);
    store->abandon(3, now);
    CHECK(record(3).detail == "its record was damaged");
}

TEST_CASE_FIXTURE(Stored, "a database that we cannot use is refused and left as it is") {
    submit(named("x"));
    SUBCASE("newer") {
        store->database().run_script("PRAGMA user_version = 99");
        store.reset();
        expect_refusal("from a newer rmgr");
    }
    store.reset();
    SUBCASE("zeroed in the middle") {
        std::fstream{path}.seekp(16384) << std::string(8192, '\0');
        expect_refusal("is damaged");
    }
    SUBCASE("cut short") {
        std::filesystem::resize_file(path, 20000);
        expect_refusal("is damaged");
    }
    SUBCASE("emptied") {
        std::filesystem::resize_file(path, 0);
        expect_refusal("restore a backup");
    }
}

TEST_CASE_FIXTURE(Stored, "a backup is whole, never overwrites, and trusts no worker's memory") {
    submit(named("x"));
    const std::string copy = folder + "/copy.db";
    back_up(path, copy);
    CHECK(error_of([&] { back_up(path, copy); }) == Mentions{"never overwrites"});
    Store restored{copy};
    CHECK(restored.load({now}, {}).cluster.attempts() == engine.cluster().attempts());
    CHECK(restored.epoch_of(1) == "");
}

}  // namespace rmgr
